// Pixels in their wire format, and their conversion to a RawFrame.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "daemon/codecs/pixel_conversion.hpp"
#include "daemon/stream/message.hpp"
#include "daemon/stream/module_assembly.hpp"

namespace driftd {

enum class Codec { none, lz4, bitshuffle_lz4 };
constexpr auto get_enum_names(Codec /*unused*/) { return make_name_list("none", "lz4", "bslz4"); }

// A frame that is sent as one part for each detector module.
struct ModuleSet {
  Message parts;
  std::vector<ModulePlacement> placements;
  Shape full_shape;
};

struct Payload {
  MessagePart data;
  PixelLayout layout;  // of `data` after decompression
  Codec codec = Codec::none;
  std::int64_t shuffle_element_bytes = 0;  // bitshuffle element size; 0 means the pixel size
  bool should_flip_rows = false;
  bool maximum_is_invalid = false;   // also for types other than uint32
  std::optional<ModuleSet> modules;  // replaces `data`; the other members describe each module

  Shape get_frame_shape() const { return modules ? modules->full_shape : layout.shape; }
  // Throws InvalidMessageError if the size of `data` does not match `layout`. Does not allocate.
  void validate() const;
  // Whether decode_pixels() returns a view of `data` without conversion.
  bool is_zero_copy() const;
  // Throws std::runtime_error for corrupt data.
  RawFrame decode_pixels() const;
};

// These throw InvalidMessageError, listing the valid values.
PixelLayout parse_pixel_layout(std::string_view type_name, Shape shape);  // "uint16", or a NumPy code such as ">u2"
Codec parse_codec(std::string_view name);
Shape parse_frame_shape(std::span<const std::int64_t> dimensions);  // row-major; extra axes must have length 1

}  // namespace driftd
