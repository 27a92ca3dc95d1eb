#pragma once

#include <algorithm>

#include "tensor/tensor.h"

namespace onnxsmith {

/// What all lazy ops over one input share.
class LazySource : public TensorSource {
 public:
  explicit LazySource(Tensor input) : input_(std::move(input)), depth_(input_.source().depth() + 1) {}
  int depth() const override { return depth_; }
  uint64_t chunk_bytes() const override { return input_.source().chunk_bytes(); }

  std::vector<Tensor> inputs() const override { return {input_}; }

 protected:
  const Tensor& input() const { return input_; }

 private:
  Tensor input_;
  int depth_;
};

/// Cuts the range of `length` that starts at `offset` where it crosses a multiple of `period`, and calls
/// visit(period number, start within that period, start within the range, length) for each piece.
template <class Visit>
void for_each_period(uint64_t offset, uint64_t length, uint64_t period, Visit visit) {
  for (uint64_t done = 0; done < length;) {
    const uint64_t within = (offset + done) % period;
    const uint64_t piece = std::min(period - within, length - done);
    visit((offset + done) / period, within, done, piece);
    done += piece;
  }
}

/// Uninitialised bytes: clearing a buffer that is about to be filled would cost a pass over memory.
class Buffer {
 public:
  explicit Buffer(size_t size) : bytes_(new std::byte[size]), size_(size) {}
  std::span<std::byte> span() const { return {bytes_.get(), size_}; }
  std::byte* data() const { return bytes_.get(); }

 private:
  std::unique_ptr<std::byte[]> bytes_;  // NOLINT(modernize-avoid-c-arrays)
  size_t size_;
};

}  // namespace onnxsmith
