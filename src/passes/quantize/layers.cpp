// Finds the weights that can be quantized.

#include <algorithm>
#include <utility>

#include "analysis/raw_values.h"
#include "base/error.h"
#include "passes/expand/expand.h"
#include "passes/lower/workarounds.h"
#include "passes/quantize/quantize.h"
#include "passes/quantize/workload.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// With `is_transposed` for [K, N].
using Origin = StoredMatrix;

Tensor weights_of(const Origin& origin) {
  const Tensor& stored = origin.stored;
  const Tensor exact = stored.source().before_narrowing().value_or(stored).reshaped(stored.dims());
  return origin.is_transposed ? transposed(exact, {1, 0}) : exact;
}

bool reads_rows(const Node& node) { return node.is("Gather") && node.int_or("axis", 0) == 0; }

std::optional<Origin> origin_of(const Node& node) {
  const Value* value = node.input(reads_rows(node) ? 0 : 1);
  if (!value || !has_float_kernels(value->type()) || value->rank() != 2) return std::nullopt;
  auto origin = matrix_behind(value);
  if (origin && (reads_rows(node) || node.int_or("transB", 0) != 0)) origin->is_transposed = !origin->is_transposed;
  return origin;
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
  const auto looks_up = [](Use use) { return reads_rows(*use.node) && use.index == 0; };
  if (!options.takes_embeddings && options.included.empty() && is_matrix_product(node) &&
      std::ranges::any_of(origin.value->uses(), looks_up))
    return "its weights are tied to an embedding table; --embeddings quantizes both and stores them once, which also "
           "runs faster";
  if (target.needs_whole_blocks && rows % format.block != 0)
    return text("target {} needs a width that is a multiple of the block size", target.name);
  if (options.is_standard) return "";
  const Kernel* kernel = target.kernel(reads_rows(node) ? lookup_kind : product_kind, format.scale_type);
  if (kernel == nullptr)
    return text("target {} has no quantized kernel for {}", target.name, name_of(format.scale_type));
  if (kernel->limits.needs_whole_blocks && (rows % format.block != 0 || node.input(0)->rank() == 1))
    return text("target {} needs an input of rank 2 or more and a width that is a multiple of the block size",
                target.name);
  if (!can_fit_to_product(format, rows, target))
    return text("target {} needs a width that is a multiple of 32", target.name);
  return reads_rows(node) && rows * format.bits % 8 != 0 ? "its rows do not fill whole bytes" : "";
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
  std::map<const Value*, std::set<std::pair<bool, std::optional<int>>>> verdicts;
  for_each_node(*model.graph, [&](const Node& node) {
    if (const auto origin = is_matrix_product(node) ? origin_of(node) : std::nullopt)
      verdicts[node.input(0)].emplace(selection.selects(node, origin->stored),
                                      selection.bits_for(node, origin->stored));
  });
  return std::ranges::any_of(verdicts, [](const auto& entry) { return entry.second.size() > 1; });
}

Layers find_layers(const Model& model, const Target& target, const QuantizeOptions& options, const Selection& selection,
                   const std::unordered_set<const Node*>& settled) {
  Layers layers;
  std::map<std::tuple<const Value*, bool, ElementType>, size_t> places;
  const RawValues raw = options.spares_raw_inputs ? find_raw_values(model) : RawValues{};
  for_each_node(*model.graph, [&](Node& node) {
    if (settled.contains(&node)) return;
    // A single index picks a constant, which no kernel should have to unpack.
    const bool is_added = std::ranges::contains(options.added_nodes, node.name);
    const bool is_wanted =
        reads_rows(node) ? (options.takes_embeddings || is_added) && !node.input(1)->constant()
                         : (options.takes_products || is_added) && (is_matrix_product(node) || holds_projection(node));
    if (is_wanted && node.is("MatMul") && node.input(1)->constant() && node.input(1)->rank() > 2 &&
        selection.selects(node, *node.input(1)->constant()))
      layers.skipped.push_back(
          {node.describe(), "its weights are a batch of matrices", node.input(1)->constant()->byte_size()});
    const auto origin = is_wanted ? origin_of(node) : std::nullopt;
    if (!origin || !selection.selects(node, origin->stored)) return;
    BlockFormat format = options.format;
    const std::optional<int> own_bits = selection.bits_for(node, origin->stored);
    format.bits = own_bits.value_or(format.bits);
    format.scale_type = node.input(reads_rows(node) ? 0 : 1)->type();
    if (std::string reason = why_not(node, *origin, format, target, options); !reason.empty())
      return layers.skipped.push_back({node.describe(), std::move(reason), origin->stored.byte_size()});
    const bool reads_raw = is_matrix_product(node) && raw.contains(node.input(0)) &&
                           raw.at(node.input(0)).need != RawValue::Need::RangeThroughLayers;
    // The runtime rounds the inputs of the QDQ form to 8 bits by itself.
    if (reads_raw && ((options.included.empty() && !is_added) || options.is_standard))
      return layers.skipped.push_back(
          {node.describe(),
           "it reads a raw model input, whose range is unknown, ahead of a norm, a logarithm or a threshold",
           origin->stored.byte_size()});
    const auto [place, is_new] =
        places.try_emplace({origin->value, origin->is_transposed, format.scale_type}, layers.chosen.size());
    const std::string& name = origin->value->name.empty() ? node.output()->name + "_weights" : origin->value->name;
    if (is_new) layers.chosen.push_back({weights_of(*origin), name, format});
    Layer& layer = layers.chosen[place->second];
    (reads_rows(node) ? layer.lookups : layer.products).push_back(&node);
    layer.format.bits = own_bits.value_or(layer.format.bits);
    layer.needs_float_inputs |= reads_raw;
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
