#pragma once

#include "tensor/tensor.h"

namespace onnxsmith {

/// `length` bytes that lie side by side in `tensor`, from `offset` on.
struct ByteOrigin {
  const Tensor* tensor;
  uint64_t offset;
  uint64_t length;
  /// What the numbers there are multiplied by.
  float factor = 1;
};

/// A lazy op that may only move the numbers of its inputs, or multiply them all by one factor.
class Traceable {
 public:
  /// Where its bytes from `offset` on come from. The length may reach past its own end.
  virtual std::optional<ByteOrigin> origin(uint64_t offset) const = 0;

 protected:
  ~Traceable() = default;
};

}  // namespace onnxsmith
