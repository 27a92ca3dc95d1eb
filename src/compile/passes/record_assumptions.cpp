#include <algorithm>

#include "compile/compilation.h"

namespace onnxsmith {
namespace {

std::optional<InputAxis> axis_with(Dim size, const Model& model) {
  for (const Value* input : model.graph->inputs()) {
    const Dims shape = input->facts.shape.value_or(Dims{});
    if (const auto found = std::ranges::find(shape, size); found != shape.end())
      return InputAxis{input->name, found - shape.begin()};
  }
  return std::nullopt;
}

/// The axes that the limit of GroupQueryAttention is about.
std::optional<DecodingLimit> decoding_limit(const Model& model) {
  std::optional<DecodingLimit> limit;
  for_each_node(*model.graph, [&](const Node& node) {
    if (limit || !node.is("com.microsoft::GroupQueryAttention")) return;
    const Value* past = node.input(3);
    if (node.input(0)->rank() != 3 || !past || past->rank() != 4) return;
    const auto batch = axis_with((*node.input(0)->facts.shape)[0], model);
    const auto positions = axis_with((*node.input(0)->facts.shape)[1], model);
    const auto cache = axis_with((*past->facts.shape)[2], model);
    if (batch && positions && cache && batch != positions) limit = {*batch, *positions, *cache};
  });
  return limit;
}

void record(Compilation& work) {
  Assumptions all = assumptions_of(work.model);
  all.statements.insert_range(work.rewriter.assumptions());
  all.promise = strictest(all.promise, work.state.lowering.promise);
  for (const UnreadPadding& each : work.state.unread) {
    if (!std::ranges::contains(all.unread, each)) all.unread.push_back(each);
  }
  for (const AxisTie& tie : work.ties.all()) {
    if (!std::ranges::contains(all.ties, tie)) all.ties.push_back(tie);
  }
  if (!work.state.size_sets.empty()) all.size_sets = work.state.size_sets;
  if (work.rewriter.assumptions().contains(decoding_statement)) all.decoding = decoding_limit(work.model);
  set_assumptions(work.model, all);
  work.state.result.assumptions = all.describe();
}

}  // namespace

extern const Pass record_assumptions_pass{.name = "record-assumptions",
                                          .summary = "add what was assumed to the model's metadata",
                                          .applies = always,
                                          .run = record,
                                          .takes_any_model = true};

}  // namespace onnxsmith
