#pragma once

// Weights that another tool has quantized. They read as Float like any others, and can give their own levels too.

#include "tensor/block_codecs.h"
#include "tensor/block_format.h"

namespace onnxsmith {

/// Float, from a tensor of bytes that holds whole blocks for each row of `dims`.
Tensor decoded(const Tensor& blocks, const BlockCodec& codec, Ints dims);

/// Whether anything in a tensor comes from `decoded`.
bool has_coded_input(const Tensor& tensor);

struct CodedRows {
  int64_t count;
  /// Null where the rows are not whole blocks of a decoded tensor, at most moved about and multiplied by one factor.
  const BlockCodec* codec;
};
/// The rows of a matrix from first to last, with the neighbours of one codec together.
std::vector<CodedRows> coded_rows(const Tensor& matrix);

bool holds_levels_of(const BlockFormat& format, const BlockCodec& codec);

/// A matrix [N, K] with the levels and scales that it was decoded from. The format must hold the levels of all its
/// rows. Reads nothing yet; a scale that is not finite in the format's type is refused when it is met.
QuantizedMatrix with_own_levels(const Tensor& matrix, const BlockFormat& format, const std::string& name);

}  // namespace onnxsmith
