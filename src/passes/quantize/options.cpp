#include <bit>
#include "base/error.h"
#include "passes/quantize/quantize.h"
#include "target/oldest_runtime.h"

namespace onnxsmith {

bool has_8_bits(const QuantizeOptions& options, const Target& target) {
  return options.is_standard || target.runtime.minor >= oldest_runtime_for_bits(8).minor;
}

bool QuantizeOptions::takes(const Node& node) const {
  const auto has = [&](std::string_view kind) { return std::ranges::contains(operators, kind); };
  if (operators.empty() || has(op_type_of(node.kind())) || std::ranges::contains(added_nodes, node.name)) return true;
  // Rewrites turn these into each other.
  if (node.is_any({"MatMul", "Gemm"})) return has("MatMul") || has("Gemm");
  return node.is("Gather") ? takes_embeddings : node.is_any({"Swish", "com.microsoft::QuickGelu"}) && has("Sigmoid");
}

void check_quantize_options(const QuantizeOptions& options, const Target& target) {
  if (options.has_integer_kernels()) return;
  constexpr int64_t smallest_block = 16;
  const BlockFormat& format = options.format;
  const Kernel* kernel = target.kernel(product_kind);
  const int64_t largest_block = (kernel ? kernel->limits : Limits{}).largest_block;
  if (format.block < smallest_block || format.block > largest_block ||
      !std::has_single_bit(static_cast<uint64_t>(format.block)))
    refuse("--block-size {}: the kernels of target {} are right only for a power of two from {} to {}", format.block,
           target.name, smallest_block, largest_block);
  if (options.bits_per_weight && (format.bits != 4 || options.method != QuantizeOptions::Method::Calibrated))
    refuse("--bits-per-weight mixes 8 bits into int4, and needs --data and the calibrated method to tell where");
  if (options.is_standard) {
    if (target.newest_opset() < block_dequantize_opset)
      refuse("the QDQ form needs opset {}, which this target or runtime version lacks", block_dequantize_opset);
    return;
  }
  if (kernel == nullptr) refuse("target {} has no MatMulNBits, or not in this runtime version", target.name);
  if ((format.bits == 8 || options.bits_per_weight) && !has_8_bits(options, target))
    refuse("8-bit weights need ONNX Runtime 1.{} or later", oldest_runtime_for_bits(8).minor);
  if (options.takes_embeddings && !target.kernel(lookup_kind))
    refuse("target {} has no GatherBlockQuantized for embedding tables, or not in this runtime version", target.name);
}

}  // namespace onnxsmith
