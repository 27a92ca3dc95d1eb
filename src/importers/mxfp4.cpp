#include "importers/mxfp4.h"

#include <ranges>

#include "base/error.h"
#include "tensor/coded_ops.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {

void decode_mxfp4_experts(std::map<std::string, Tensor>& tensors) {
  constexpr std::string_view ending = "_blocks";
  const BlockCodec& codec = paired_mxfp4_codec();
  for (std::string name : tensors | std::views::keys | std::ranges::to<std::vector>()) {
    if (!name.ends_with(ending)) continue;
    name.resize(name.size() - ending.size());
    if (!tensors.contains(name + "_scales") || tensors.contains(name)) continue;
    const Tensor blocks = tensors.extract(name + "_blocks").mapped();
    const Tensor scales = tensors.extract(name + "_scales").mapped();
    // Experts, outputs, and blocks of inputs.
    const Ints& dims = scales.dims();
    if (blocks.type() != ElementType::Uint8 || scales.type() != ElementType::Uint8 || scales.rank() != 3 ||
        scales.count() == 0 || blocks.dims() != Ints{dims[0], dims[1], dims[2], codec.bytes - 1})
      refuse("the tensors '{0}_blocks' and '{0}_scales' are not those of MXFP4", name);
    const Tensor whole = concatenated({scales.reshaped({dims[0], dims[1], dims[2], 1}), blocks}, 3);
    tensors[name] = transposed(decoded(whole, codec, {dims[0], dims[1], dims[2] * codec.weights}), {0, 2, 1});
  }
}

}  // namespace onnxsmith
