#include "passes/prune/unread_padding.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "analysis/padding.h"
#include "passes/prune/padded_tokens.h"
#include "rewrite/builder.h"

namespace onnxsmith {
namespace {

/// The values from which each token of this one is computed by itself, nearest first.
std::vector<const Value*> token_sources(const Value* start, int64_t axis, bool crosses_attention) {
  std::vector<const Value*> values{start};
  std::unordered_map<const Value*, Tokens> tokens{{start, Tokens::along(*start->facts.shape, axis)}};
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows
  for (size_t next = 0; next < values.size(); ++next) {
    const Value* value = values[next];
    const auto operands = operands_behind(*value, tokens.at(value));
    if (!operands || (!crosses_attention && is_plain_attention(*value->producer()))) continue;
    for (auto&& [input, operand] : std::views::zip(value->producer()->inputs(), *operands)) {
      if (operand.tokens && tokens.emplace(input, *operand.tokens).second) values.push_back(input);
    }
  }
  return values;
}

/// Equal sizes would not prove that queries and keys are the same tokens.
bool is_self_attention(const Node& attention) {
  const auto keys = token_sources(attention.input(1), attention.input(1)->rank() - 2, false);
  return std::ranges::find_first_of(keys, token_sources(attention.input(0), attention.input(0)->rank() - 2, false)) !=
         keys.end();
}

/// The one input [samples, positions] whose numbers a bias follows from.
Value* mask_behind(Value* bias, const DataFlow& flow) {
  std::unordered_set<Value*> inputs;
  for (const Node* node : ancestors_of({bias}, [&](const Value* value) { return !flow.is_data(value); }))
    inputs.insert_range(flow.data_read_by(*node) | std::views::filter(&Value::is_input));
  Value* mask = inputs.size() == 1 ? *inputs.begin() : nullptr;
  return mask && mask->rank() == 2 && mask->facts.shape->back() == bias->facts.shape->back() ? mask : nullptr;
}

}  // namespace

std::vector<UnreadPadding> zero_padded_outputs(Rewriter& rewriter) {
  Graph& graph = *rewriter.model().graph;
  const DataFlow flow(rewriter.model());
  const std::vector<Node*> masked = masked_attentions(rewriter.model(), LateValues(rewriter.model()));
  const auto is_masked = [&](const Value* value) {
    return std::ranges::contains(masked, value->producer()) && is_self_attention(*value->producer());
  };
  const std::vector<PaddingInput> marks = padding_inputs(rewriter.model(), rewriter.relations());
  std::vector<UnreadPadding> unread;
  for (size_t port = 0; port < graph.ports.size() && rewriter.is_enabled(zero_padding_rule); ++port) {
    Value* output = graph.outputs()[port];
    if (output->rank() < 2 || !(is_float(output->type()) || output->type() == ElementType::Int64)) continue;
    const auto sources = token_sources(output, 1, true);
    const auto attended = std::ranges::find_if(sources, is_masked);
    Value* bias = attended == sources.end() ? nullptr : (*attended)->producer()->input(3);
    Value* mask = bias ? mask_behind(bias, flow) : nullptr;
    const auto marked = std::ranges::find(marks, mask, &PaddingInput::input);
    if (!mask || marked == marks.end()) continue;
    rewriter.edit(zero_padding_rule, Exactness::Lossy, graph.sink(), [&] {
      const Builder b(rewriter);
      Ints features(output->rank() - 2);
      std::ranges::iota(features, 2);
      Value* is_token = b.differs(mask, marked->mark);
      if (!features.empty()) is_token = b.unsqueeze(is_token, features);
      Value* zeroed = b("Where", {is_token, output, b.number(output, 0)});
      zeroed->facts.shape = output->facts.shape;
      return rewriter.set_input(graph.sink(), port, zeroed);
    });
    unread.push_back({graph.ports[port].name, mask->name, marked->mark});
  }
  return unread;
}

}  // namespace onnxsmith
