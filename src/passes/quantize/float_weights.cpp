#include <algorithm>

#include "analysis/statistics.h"
#include "base/text.h"
#include "ops/operands.h"
#include "passes/quantize/quantize.h"

namespace onnxsmith {
namespace {

/// The node that does something with a constant, behind those that only convert it.
const Node* reader_of(const Value* value) {
  const Node* reader = value->uses().empty() ? nullptr : value->uses()[0].node;
  while (reader && reader->is_any({"Cast", "Transpose", "Identity"}) && !reader->output()->uses().empty())
    reader = reader->output()->uses()[0].node;
  return reader;
}

bool holds_scales(const Value& value) {
  const auto is_levels = [](const Value* x) {
    while (x && x->producer() && x->producer()->is_any({"Cast", "Sub", "Gather"})) x = x->producer()->input(0);
    return x && x->constant() && x->rank() > 1 && is_integer(x->type());
  };
  return std::ranges::any_of(value.uses(), [&](Use use) {
    const Node* reader = use.node->is("Gather") ? use.node->output()->only_reader() : use.node;
    return reader && std::ranges::any_of(reader->inputs(), is_levels);
  });
}

std::string why_float(const Node& reader, const Value& value, const Tensor& weights, const QuantizeOptions& options,
                      const Selection& selection) {
  const std::string_view op = op_type_of(reader.kind());
  if (options.raised.contains(value.name)) return "";
  if (!selection.selects(reader, weights) || !options.takes(reader)) return "it was not selected";
  if (op == "GroupQueryAttention" || op == "RotaryEmbedding") return "its tables of cosines and sines must stay exact";
  if (op == "Gather")
    return options.has_integer_kernels() || options.takes_embeddings ? "it is not an embedding table"
                                                                     : "--embeddings quantizes tables";
  if (reader.is_any({"Conv", "ConvTranspose", "LSTM", "GRU", "RNN"}) && !options.has_integer_kernels())
    return text("no {} reads weights in blocks; --precision int8 --data quantizes it for the CPU", op);
  return text("{} has no quantized form for this operand", op);
}

}  // namespace

void list_float_weights(const Model& model, const QuantizeOptions& options, const Selection& selection,
                        std::vector<Skipped>& skipped) {
  constexpr double least_share = 0.01;
  constexpr uint64_t least_bytes = 64 << 10;
  const auto all_bytes = static_cast<double>(take_statistics(model).weight_bytes);
  std::set<std::string> listed;
  for (const Skipped& each : skipped) listed.insert(each.where);
  // Many small weights that stay for one reason matter too.
  std::map<std::string, std::vector<Skipped>> by_reason;
  std::set<std::string> takes_time;
  const auto consider = [&](const Value& value, const Tensor& weights) {
    const Node* reader = reader_of(&value);
    if (!reader || !is_float(weights.type()) || weights.rank() < 2 || holds_scales(value) ||
        listed.contains(reader->describe()))
      return;
    const std::string reason = why_float(*reader, value, weights, options, selection);
    if (reader->is_any({"Conv", "ConvTranspose", "LSTM", "GRU", "RNN", "Einsum"})) takes_time.insert(reason);
    if (!reason.empty()) by_reason[reason].push_back({reader->describe(), reason, weights.byte_size()});
  };
  for_each_graph(*model.graph, [&](const Graph& graph) {
    for (const Value* value : graph.initializers()) {
      if (value->initializer) consider(*value, value->initializer->tensor);
    }
    for (const Node& node : graph) {
      if (const auto tensor = node.is("Constant") ? constant_node_tensor(node) : std::nullopt)
        consider(*node.output(), *tensor);
    }
  });
  for (const auto& [reason, all] : by_reason) {
    const uint64_t bytes =
        std::ranges::fold_left(all, uint64_t{0}, [](uint64_t sum, const Skipped& each) { return sum + each.bytes; });
    if (takes_time.contains(reason) || (bytes >= least_bytes && static_cast<double>(bytes) >= least_share * all_bytes))
      skipped.append_range(all);
  }
  std::ranges::stable_sort(skipped, std::greater{}, &Skipped::bytes);
}

}  // namespace onnxsmith
