#include "tensor/stack.h"

#include "base/error.h"
#include "tensor/lazy_source.h"

namespace onnxsmith {
namespace {

class StackSource final : public TensorSource {
 public:
  explicit StackSource(std::vector<Tensor> parts) : parts_(std::move(parts)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    for_each_period(offset, out.size(), parts_[0].byte_size(), [&](auto part, auto within, auto done, auto length) {
      parts_[part].read(within, out.subspan(done, length));
    });
  }
  int depth() const override { return deepest_op; }
  std::vector<Tensor> inputs() const override { return parts_; }

 private:
  std::vector<Tensor> parts_;
};

}  // namespace

Tensor stacked_parts(std::vector<Tensor> parts, Ints dims) {
  const ElementType type = parts.at(0).type();
  for (const Tensor& part : parts)
    ensure(part.type() == type && part.count() * std::ssize(parts) == element_count(dims),
           "a stack's parts do not fit");
  return {type, std::move(dims), std::make_shared<StackSource>(std::move(parts))};
}

std::vector<Tensor> parts_of_stack(const Tensor& tensor) {
  return dynamic_cast<const StackSource*>(&tensor.source()) ? tensor.source().inputs() : std::vector{tensor};
}

}  // namespace onnxsmith
