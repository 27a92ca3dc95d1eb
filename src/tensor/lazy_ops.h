#pragma once

// Tensors defined over other tensors. Making one reads nothing; reading one needs memory for the range read only.

#include <algorithm>
#include <functional>
#include "tensor/tensor.h"

namespace onnxsmith {

/// Whether the layout lazy ops apply: whole-byte elements, and not yet so many lazy ops deep that reading is slow.
bool can_rearrange(const Tensor& tensor);
Tensor transposed(const Tensor& tensor, const Ints& permutation);
Tensor sliced(const Tensor& tensor, int64_t axis, int64_t start, int64_t length);
Tensor concatenated(const std::vector<Tensor>& parts, int64_t axis);

/// Whether `converted` and `scaled` handle the type: Float, Float16 or Bfloat16.
bool has_float_kernels(ElementType type);
Tensor converted(const Tensor& tensor, ElementType type);
/// Multiplies each `run` consecutive elements by the next factor, starting over when the factors run out.
/// The arithmetic is in Float.
Tensor scaled(const Tensor& tensor, std::vector<float> factors, int64_t run);

/// In Float.
Tensor shifted(const Tensor& tensor, float addend);
/// Each number rounded, plus `zero`, and within the range of Uint8, Uint16 or Int32.
Tensor on_grid(const Tensor& tensor, ElementType type, int zero);
/// The lowest and the highest of zero and a tensor's numbers, in constant memory.
std::pair<float, float> extremes_of(const Tensor& tensor);

/// `converted` to Float16, except that reading a number that overflows refuses it, naming the tensor.
Tensor narrowed_or_refused(const Tensor& tensor, std::string name);

/// A Float tensor with only the digits that fp16 has, whatever its range.
Tensor with_fp16_digits(const Tensor& tensor);

/// matrix + left * right, in Float.
Tensor plus_product(const Tensor& matrix, const Tensor& left, const Tensor& right);

using TableEntry = std::function<float(int64_t row, int64_t column)>;
/// A Float matrix that is computed as it is read.
Tensor tabulated(int64_t rows, int64_t columns, TableEntry entry);

struct Magnitude {
  /// The largest among the finite elements.
  double peak = 0;
  uint64_t not_finite = 0;

  void include(const Magnitude& more) { *this = {std::max(peak, more.peak), not_finite + more.not_finite}; }
};

/// Reads a tensor that `has_float_kernels` through, in constant memory.
Magnitude magnitude_of(const Tensor& tensor);
inline bool all_finite(const Tensor& tensor) { return magnitude_of(tensor).not_finite == 0; }

/// The same tensor, read from a temporary file of its own.
Tensor in_scratch_file(const Tensor& tensor);

/// Moves computed tensors to a temporary file, so that memory does not grow with their number.
class Spill {
 public:
  /// The first `in_memory` bytes stay where they are.
  explicit Spill(uint64_t in_memory = uint64_t{32} << 20U) : memory_budget_(in_memory) {}

  Tensor store(const Tensor& tensor);

 private:
  uint64_t memory_budget_;
  std::shared_ptr<File> file_;
  uint64_t size_ = 0;
  uint64_t kept_in_memory_ = 0;
};

}  // namespace onnxsmith
