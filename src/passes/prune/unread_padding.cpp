#include "passes/prune/unread_padding.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "analysis/element_bounds.h"
#include "ops/private_ops.h"
#include "passes/prune/kept_tokens.h"
#include "passes/prune/padded_tokens.h"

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
    if (!operands || (!crosses_attention && value->made_by(op::attention))) continue;
    for (auto&& [input, operand] : std::views::zip(value->producer()->inputs(), *operands)) {
      if (operand.tokens && tokens.emplace(input, *operand.tokens).second) values.push_back(input);
    }
  }
  return values;
}

/// Equal sizes would not prove that queries and keys are the same tokens.
bool is_self_attention(const Node& attention) {
  const auto keys = token_sources(attention.input(1), attention.input(1)->rank() - 2, false);
  return std::ranges::find_first_of(keys, token_sources(attention.input(0), 1, false)) != keys.end();
}

/// The one input [samples, positions] whose numbers a bias follows from.
Value* mask_behind(Value* bias, const DataFlow& flow) {
  std::unordered_set<Value*> inputs;
  for (const Node* node : ancestors_of({bias}, [&](const Value* value) { return !flow.is_data(value); }))
    inputs.insert_range(flow.data_read_by(*node) | std::views::filter(&Value::is_input));
  Value* mask = inputs.size() == 1 ? *inputs.begin() : nullptr;
  return mask && mask->rank() == 2 && mask->facts.shape->back() == bias->facts.shape->back() ? mask : nullptr;
}

/// Without what is added to it for the distance or the future.
Value* padding_term(Value* bias, const DataFlow& flow) {
  while (const Node* sum = bias->made_by("Add")) {
    const Values data = flow.data_read_by(*sum);
    if (data.size() != 1 || data[0]->rank() != bias->rank()) break;
    bias = data[0];
  }
  return bias;
}

/// Most masks mark padding with 0, and PyTorch's own with 1.
std::optional<int> padding_mark(Value* bias, const Value* mask, const SizeRelations& relations) {
  const auto where_all_are = [&](int mark, const Dims& index) {
    ElementBounds bounds(relations);
    bounds.inputs[mask] = Bounds::of(static_cast<double>(mark));
    return bounds.at(bias, index);
  };
  const auto any = Dim::unknown_size;
  const auto hides = [&](int mark) {
    return where_all_are(mark, {any(), any(), any(), any()}).high <= hiding_level(bias);
  };
  if (hides(0) != hides(1)) return hides(0) ? 0 : 1;
  // Some exporters unmask a row that is all padding. A mask of ones then still lets each token see itself.
  const Dim place = any();
  const Dim query = (*bias->facts.shape)[2] == 1 ? Dim(0) : place;
  const auto shows = [&](int mark) { return where_all_are(mark, {any(), any(), query, place}).is(0); };
  return shows(1) && !shows(0) ? std::optional(0) : std::nullopt;
}

}  // namespace

std::vector<UnreadPadding> zero_padded_outputs(Rewriter& rewriter) {
  Graph& graph = *rewriter.model().graph;
  const DataFlow flow(rewriter.model());
  const std::vector<Node*> masked = masked_attentions(rewriter.model(), LateValues(rewriter.model()));
  const auto is_masked = [&](const Value* value) {
    return std::ranges::contains(masked, value->producer()) && is_self_attention(*value->producer());
  };
  std::vector<UnreadPadding> unread;
  for (size_t port = 0; port < graph.ports.size() && rewriter.is_enabled(zero_padding_rule); ++port) {
    Value* output = graph.outputs()[port];
    if (output->rank() < 2 || !(is_float(output->type()) || output->type() == ElementType::Int64)) continue;
    const auto sources = token_sources(output, 1, true);
    const auto attended = std::ranges::find_if(sources, is_masked);
    Value* bias = attended == sources.end() ? nullptr : (*attended)->producer()->input(3);
    Value* mask = bias ? mask_behind(bias, flow) : nullptr;
    const auto mark = mask ? padding_mark(padding_term(bias, flow), mask, rewriter.relations()) : std::nullopt;
    if (!mark) continue;
    rewriter.edit(zero_padding_rule, Exactness::Lossy, graph.sink(), [&] {
      const Builder b(rewriter);
      Ints features(output->rank() - 2);
      std::ranges::iota(features, 2);
      Value* is_set = b.cast(mask, ElementType::Bool);
      if (!features.empty()) is_set = b.unsqueeze(is_set, features);
      Value* zero = b.number(output, 0);
      Value* zeroed = b("Where", *mark == 0 ? Values{is_set, output, zero} : Values{is_set, zero, output});
      zeroed->facts.shape = output->facts.shape;
      return rewriter.set_input(graph.sink(), port, zeroed);
    });
    unread.push_back({graph.ports[port].name, mask->name, *mark});
  }
  return unread;
}

}  // namespace onnxsmith
