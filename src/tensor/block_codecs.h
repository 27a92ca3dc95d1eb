#pragma once

// The formats in which other tools store quantized weights.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace onnxsmith {

/// A block of `weights` neighbours in a row takes `bytes`. Each `group` of them shares a scale and an offset, and a
/// weight is level * scale + offset.
struct BlockCodec {
  static constexpr int64_t most_weights = 256;

  std::string_view name;
  int64_t weights;
  int64_t bytes;
  int64_t group;
  /// Of a weight, without the scales.
  int bits;
  /// The bits of a symmetric BlockFormat that holds the very same levels, or 0 if there are offsets.
  int level_bits;
  void (*levels)(const uint8_t* block, int8_t* out);
  /// Leaves the offsets alone where there are none.
  void (*scales)(const uint8_t* block, float* scales, float* offsets);
};

/// By its name in llama.cpp, such as Q4_K. Null for one that is not implemented.
const BlockCodec* ggml_codec(std::string_view name);

/// MXFP4 as gpt-oss has it in safetensors, with the scale put in front: neighbours share a byte.
const BlockCodec& paired_mxfp4_codec();

}  // namespace onnxsmith
