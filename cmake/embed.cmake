# embed_text(TARGET NAME [LINE_DIRECTIVES] FILES FILE...)
# Gives TARGET a header NAME.hpp that defines driftd::NAME, a string_view of the concatenated files. With
# LINE_DIRECTIVES, a compiler that is given the text cites the original file and line.
function(embed_text target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg LINE_DIRECTIVES "" FILES)
  set(text "")
  foreach(path IN LISTS arg_FILES)
    cmake_path(ABSOLUTE_PATH path)
    if(arg_LINE_DIRECTIVES)
      cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE relative_path)
      string(APPEND text "#line 1 \"${relative_path}\"\n")
    endif()
    file(READ ${path} content)
    string(APPEND text "${content}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.hpp @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace driftd {
inline constexpr char @name@_text[] = R"embedded(@text@)embedded";
inline constexpr std::string_view @name@{@name@_text, sizeof @name@_text - 1};
}
]])
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
