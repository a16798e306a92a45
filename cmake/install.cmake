# One input file gives both the plain unit and the template for several detectors.
function(install_unit name instance directory)
  configure_file(systemd/driftd.service.in ${name} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name} DESTINATION lib/systemd/system)
endfunction()
install_unit(driftd.service driftd driftd)
install_unit(driftd@.service %i driftd-%i)
configure_file(systemd/driftd-nvidia.service.in driftd-nvidia.service @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/driftd-nvidia.service DESTINATION lib/systemd/system)
install(PROGRAMS systemd/create-nvidia-nodes DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/driftd)

# Substitutes @variables@ in `source`, and installs it as `name`.gz, compressed as Debian's policy requires.
function(install_compressed source name)
  configure_file(${source} ${name} @ONLY)
  execute_process(COMMAND gzip -9 --no-name --keep --force ${PROJECT_BINARY_DIR}/${name} COMMAND_ERROR_IS_FATAL ANY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.gz ${ARGN})
endfunction()

install(TARGETS driftd)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME driftd.conf)
install_compressed(docs/driftd.1 driftd.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY config docs DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN *.1 EXCLUDE)
# Only the package installs the settings file, because dpkg preserves a user's edits.
install(FILES config/driftd.yaml DESTINATION /etc/driftd COMPONENT settings EXCLUDE_FROM_ALL)

# Debian requires an address. The project has none, so the default is in a reserved domain.
set(CPACK_PACKAGE_CONTACT "driftd maintainers <maintainers@driftd.example>" CACHE STRING "The package's maintainer")
string(TIMESTAMP package_date "%a, %d %b %Y %H:%M:%S +0000" UTC)
install_compressed(packaging/changelog.in changelog
  DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT settings EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL Unspecified settings)  # without the static library
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_PACKAGE_DESCRIPTION "A daemon that takes detector frames from ZeroMQ, normalises and aligns them
with OpenCL, and writes NeXus files.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd, systemd | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/packaging/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
