// Finds the weights that can be quantized.

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "ops/operands.h"
#include "passes/expand/expand.h"
#include "passes/quantize/quantize.h"
#include "tensor/recipes.h"

namespace onnxsmith {
namespace {

constexpr const char* product_kind = "com.microsoft::MatMulNBits";
constexpr const char* lookup_kind = "com.microsoft::GatherBlockQuantized";

/// The stored matrix behind a node's weights.
struct Origin {
  const Value* value;
  Tensor stored;
  /// Whether [K, N] is the transpose of what is stored.
  bool is_transposed;

  Tensor weights() const {
    const Tensor exact = stored.source().before_narrowing().value_or(stored).reshaped(stored.dims());
    return is_transposed ? transposed(exact, {1, 0}) : exact;
  }
};

bool is_lookup(const Node& node) { return node.is("Gather") && node.int_or("axis", 0) == 0; }
bool is_product(const Node& node) { return node.is("MatMul") || node.is("Gemm"); }

std::optional<Origin> origin_of(const Node& node) {
  const Value* value = node.input(is_lookup(node) ? 0 : 1);
  if (!value || !has_float_kernels(value->type()) || value->rank() != 2) return std::nullopt;
  bool is_transposed = is_lookup(node) || node.int_or("transB", 0) != 0;
  for (; value->made_by("Transpose") || value->made_by("Cast") || value->made_by("Identity");
       value = value->producer()->input(0)) {
    if (!has_float_kernels(value->type())) return std::nullopt;
    if (value->made_by("Transpose") && transpose_permutation(*value->producer()) != Ints{0, 1})
      is_transposed = !is_transposed;
  }
  const auto stored = value->initializer
                          ? value->initializer->tensor
                          : (value->made_by("Constant") ? constant_node_tensor(*value->producer()) : std::nullopt);
  if (!stored || !has_float_kernels(stored->type()) || stored->rank() != 2 || stored->count() == 0) return std::nullopt;
  return Origin{value, *stored, is_transposed};
}

bool holds_projection(const Node& node) {
  const std::string_view op = op_type_of(node.kind());
  return domain_of(node.kind()) == "com.microsoft" &&
         (op == "Attention" || op == "FusedMatMul" || op == "FusedGemm" || op == "GemmFastGelu");
}

std::string why_not(const Node& node, const Origin& origin, const BlockFormat& format, const Target& target,
                    const QuantizeOptions& options) {
  const int64_t rows = origin.stored.dims()[origin.is_transposed ? 1 : 0];
  if (origin.value->is_input()) return "its weights are also an input; see --freeze-initializers";
  if (holds_projection(node)) return "its weights cannot be taken out of the fused operator";
  if (!options.takes_any_size && format.column_bytes(rows) * 8 >= rows * bits_of(format.scale_type))
    return "it would not shrink";
  const auto looks_up = [](Use use) { return is_lookup(*use.node) && use.index == 0; };
  if (!options.takes_embeddings && options.included.empty() && is_product(node) &&
      std::ranges::any_of(origin.value->uses(), looks_up))
    return "its weights are also an embedding table; --embeddings quantizes both, stored once, and is faster";
  if (options.is_standard) return "";
  const Kernel* kernel = target.kernel(is_lookup(node) ? lookup_kind : product_kind, format.scale_type);
  if (kernel == nullptr)
    return text("target {} has no quantized kernel for {}", target.name, name_of(format.scale_type));
  if (kernel->limits.needs_whole_blocks && (rows % format.block != 0 || node.input(0)->rank() == 1))
    return text("target {} needs an input of rank 2 or more and a width that is a multiple of the block size",
                target.name);
  return is_lookup(node) && rows * format.bits % 8 != 0 ? "its rows do not fill whole bytes" : "";
}

/// Exporters store a tied head as a transposed copy of the embedding.
void tie_copies(std::vector<Layer>& layers) {
  for (Layer& table : layers) {
    if (!table.products.empty()) continue;
    const auto head = std::ranges::find_if(layers, [&](const Layer& other) {
      return !other.products.empty() && other.format.scale_type == table.format.scale_type &&
             other.matrix().has_values_of(table.matrix());
    });
    if (head != layers.end()) head->lookups.append_range(std::exchange(table.lookups, {}));
  }
  std::erase_if(layers, [](const Layer& layer) { return layer.products.empty() && layer.lookups.empty(); });
}

}  // namespace

void check_quantize_options(const QuantizeOptions& options, const Target& target) {
  if (target.chip) refuse("for target {}, use optimize --precision int8 --compile", target.name);
  constexpr int64_t smallest_block = 16;
  constexpr int first_with_8_bits = 22;
  const BlockFormat& format = options.format;
  const Kernel* kernel = target.kernel(product_kind);
  const int64_t largest_block = (kernel ? kernel->limits : Limits{}).largest_block;
  if (format.bits != 4 && format.bits != 8) refuse("--bits {}: choose 4 or 8", format.bits);
  if (format.block < smallest_block || format.block > largest_block ||
      !std::has_single_bit(static_cast<uint64_t>(format.block)))
    refuse("--block-size {}: the kernels of target {} are right only for a power of two from {} to {}", format.block,
           target.name, smallest_block, largest_block);
  if (const int64_t level = options.accuracy_level.value_or(0); level < 0 || level > 4)
    refuse("--accuracy-level {}: choose from 0 to 4", level);
  if (options.bits_per_weight && (format.bits != 4 || options.method != QuantizeOptions::Method::Calibrated))
    refuse("--bits-per-weight mixes 8 bits into int4, and needs --data and the calibrated method to tell where");
  if (options.is_standard) {
    if (target.newest_opset() < block_dequantize_opset)
      refuse("the QDQ form needs opset {}, which this target or runtime version lacks", block_dequantize_opset);
    return;
  }
  if (kernel == nullptr) refuse("target {} has no MatMulNBits, or not in this runtime version", target.name);
  if ((format.bits == 8 || options.bits_per_weight) && target.runtime.minor < first_with_8_bits)
    refuse("8-bit weights need ONNX Runtime 1.{} or later", first_with_8_bits);
  if (options.takes_embeddings && !target.kernel(lookup_kind))
    refuse("target {} cannot look rows up in a quantized table, or not in this runtime version", target.name);
}

Rules projection_rules(const Selection& selection) {
  const auto apply = [&selection](Node& node, Rewriter& rewriter) {
    const auto origin = holds_projection(node) ? origin_of(node) : std::nullopt;
    if (!origin || origin->value->is_input() || !selection.selects(node, origin->stored)) return false;
    const Values outputs = node.is("com.microsoft::Attention") ? emit_attention_behind_product(node, rewriter)
                                                               : emit_expansion(node, rewriter);
    return !outputs.empty() && rewriter.replace(node, outputs);
  };
  return {{"expose-projections", {}, Exactness::Rounding, apply}};
}

bool splits_projections(const Model& model, const Selection& selection) {
  std::map<const Value*, std::set<bool>> verdicts;
  for_each_node(*model.graph, [&](const Node& node) {
    if (const auto origin = is_product(node) ? origin_of(node) : std::nullopt)
      verdicts[node.input(0)].insert(selection.selects(node, origin->stored));
  });
  return std::ranges::any_of(verdicts, [](const auto& entry) { return entry.second.size() > 1; });
}

Layers find_layers(const Model& model, const Target& target, const QuantizeOptions& options,
                   const Selection& selection) {
  Layers layers;
  std::map<std::tuple<const Value*, bool, ElementType>, size_t> places;
  for_each_node(*model.graph, [&](Node& node) {
    // A single index picks a constant, which no kernel should have to unpack.
    const bool is_added = std::ranges::contains(options.added_nodes, node.name);
    const bool is_wanted = is_lookup(node)
                               ? (options.takes_embeddings || is_added) && !node.input(1)->constant()
                               : (options.takes_products || is_added) && (is_product(node) || holds_projection(node));
    if (is_wanted && node.is("MatMul") && node.input(1)->constant() && node.input(1)->rank() > 2 &&
        selection.selects(node, *node.input(1)->constant()))
      layers.skipped.push_back({node.describe(), "its weights are a batch of matrices"});
    const auto origin = is_wanted ? origin_of(node) : std::nullopt;
    if (!origin || !selection.selects(node, origin->stored)) return;
    BlockFormat format = options.format;
    format.scale_type = node.input(is_lookup(node) ? 0 : 1)->type();
    if (std::string reason = why_not(node, *origin, format, target, options); !reason.empty())
      return layers.skipped.push_back({node.describe(), std::move(reason)});
    const auto [place, is_new] =
        places.try_emplace({origin->value, origin->is_transposed, format.scale_type}, layers.chosen.size());
    const std::string& name = origin->value->name.empty() ? node.output()->name + "_weights" : origin->value->name;
    if (is_new) layers.chosen.push_back({origin->weights(), name, format});
    Layer& layer = layers.chosen[place->second];
    (is_lookup(node) ? layer.lookups : layer.products).push_back(&node);
  });
  tie_copies(layers.chosen);
  std::map<std::string, int> namesakes;
  for (Layer& layer : layers.chosen) {
    // Sibling subgraphs may use the same names.
    if (const int count = ++namesakes[layer.name]; count > 1) layer.name += text("_{}", count);
    // ONNX Runtime 1.24 and 1.26 misread a table's zero points when a row's last byte of them is half empty.
    const bool has_odd_row = layer.format.bits == 4 && layer.format.blocks(layer.weights.dims()[0]) % 2 == 1;
    if (!layer.lookups.empty() && has_odd_row && !options.is_standard) layer.format.symmetric = true;
  }
  return layers;
}

}  // namespace onnxsmith
