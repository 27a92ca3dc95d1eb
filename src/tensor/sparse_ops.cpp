#include "tensor/sparse_ops.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace onnxsmith {
namespace {

class SparseSource final : public TensorSource {
 public:
  SparseSource(Tensor listed, Ints sorted) : values(std::move(listed)), places(std::move(sorted)) {}

  int depth() const override { return 1; }
  void read(uint64_t offset, std::span<std::byte> out) const override {
    const uint64_t width = packed_size(values.type(), 1);
    std::ranges::fill(out, std::byte{0});
    auto place = std::ranges::lower_bound(places, static_cast<int64_t>(offset / width));
    for (; place != places.end() && *place * width < offset + out.size(); ++place)
      values.read((place - places.begin()) * width, out.subspan(*place * width - offset, width));
  }

  Tensor values;
  Ints places;
};

}  // namespace

Tensor densified(const Tensor& values, const Tensor& indices, const Ints& dims) {
  const Ints extents = indices.rank() == 2 ? dims : Ints{element_count(dims).value()};
  if (!is_integer(indices.type()) || indices.count() != values.count() * std::ssize(extents))
    refuse("a sparse tensor has {} values, and indices of {}", values.count(), dims_text(indices.dims()));
  Ints places(values.count());
  for (size_t i = 0; const int64_t index : indices.integers()) {
    const int64_t extent = extents[i % extents.size()];
    if (index < 0 || index >= extent) refuse("a sparse tensor of {} has the index {}", dims_text(dims), index);
    int64_t& place = places[i++ / extents.size()];
    place = place * extent + index;
  }
  if (!std::ranges::is_sorted(places)) refuse("the indices of a sparse tensor are not in ascending order");
  return {values.type(), dims, std::make_shared<SparseSource>(values.loaded(), std::move(places))};
}

std::optional<std::pair<Tensor, Tensor>> sparse_form(const Tensor& tensor) {
  if (!is_numeric(tensor.type())) return std::nullopt;
  const auto* sparse = dynamic_cast<const SparseSource*>(&tensor.source());
  return sparse ? std::optional(std::pair(sparse->values, Tensor::vector(sparse->places))) : std::nullopt;
}

}  // namespace onnxsmith
