#include "passes/surgery/cutting.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/error.h"
#include "passes/surgery/piece_builder.h"

namespace onnxsmith {
namespace {

const Graph& innermost_graph(const Values& inputs, const Values& outputs) {
  Values all = outputs;
  all.append_range(inputs);
  const Value* deepest = all[0];
  for (const Value* value : all) {
    if (is_inside(value->graph(), deepest->graph())) deepest = value;
  }
  for (const Value* value : all) {
    const bool fits = std::ranges::contains(outputs, value) ? &value->graph() == &deepest->graph()
                                                            : is_inside(deepest->graph(), value->graph());
    if (!fits)
      refuse("'{}' lies inside the {}, and '{}' does not; the outputs must all be in that subgraph too", deepest->name,
             deepest->graph().owner()->describe(), value->name);
  }
  return deepest->graph();
}

using Owners = std::unordered_map<const Node*, size_t>;

/// The values of a graph that depend on a cut.
ValueSet descendants_of(const Values& cut, const Graph& graph, const DataFlow& flow) {
  ValueSet found(cut.begin(), cut.end());
  for (const Node& node : graph) {
    const Values reads = flow.is_data(cut[0]) ? flow.data_read_by(node) : dependencies(node);
    if (std::ranges::any_of(reads, [&](const Value* value) { return found.contains(value); }))
      found.insert(node.outputs().begin(), node.outputs().end());
  }
  return found;
}

/// Each node goes to the first piece that needs it: for its cut, or for an output that depends on no cut from there on.
Owners assign_owners(const Graph& graph, const std::vector<Values>& cuts, const DataFlow& flow) {
  Owners owners;
  for (size_t piece = 0; piece < cuts.size(); ++piece) {
    ValueSet later;
    for (const Values& cut : cuts | std::views::drop(piece)) later.merge(descendants_of(cut, graph, flow));
    const auto is_taken = [&](const Value* value) { return owners.contains(value->producer()); };
    if (std::ranges::all_of(cuts[piece], is_taken))
      refuse("--at {}: an earlier cut needs this tensor, so no node lies between them; name both in one --at",
             cuts[piece][0]->name);
    Values roots = cuts[piece];
    for (Value* output : graph.outputs()) {
      if (!later.contains(output) && flow.is_data(output)) roots.push_back(output);
    }
    for (const Node* node : ancestors_of(roots, is_taken)) owners.emplace(node, piece);
  }
  for (const Node& node : graph) owners.emplace(&node, cuts.size());
  return owners;
}

void check_cut(const Value& value) {
  if (const Node* owner = value.graph().owner())
    refuse(
        "--at {}: it lies inside the {}, which cannot be cut in two. Extract that subgraph, or freeze what decides it",
        value.name, owner->describe());
  if (!value.producer())
    refuse("--at {}: it is {}; name a tensor that a node computes", value.name,
           value.is_input() ? "an input" : "a constant");
  if (std::ranges::all_of(value.uses(), [](Use use) { return use.node == &use.node->graph().sink(); }))
    refuse("--at {}: no node reads it, so nothing would come after the cut", value.name);
}

}  // namespace

Piece extract_piece(const Model& whole, const Values& inputs, const Values& outputs) {
  const DataFlow flow(whole);
  const Graph& graph = innermost_graph(inputs, outputs);
  const NodeSet before = ancestors_of(inputs);
  PiecePlan plan{&graph, inputs, {}, [&](const Value* value) {
                   return flow.is_data(value) && (before.contains(value->producer()) || &value->graph() != &graph);
                 }};
  plan.measures_inputs = inputs.empty();
  for (Value* output : outputs) {
    if (std::ranges::contains(inputs, output)) refuse("'{}' is named as an input and as an output", output->name);
    if (before.contains(output->producer()) && flow.is_data(output))
      refuse("the output '{}' is computed before the inputs, not from them", output->name);
    plan.outputs.push_back({output});
  }
  return build_piece(whole, plan);
}

std::vector<Piece> split_into_pieces(const Model& whole, std::vector<Values> cuts) {
  const Graph& graph = *whole.graph;
  for (const Value* value : cuts | std::views::join) check_cut(*value);
  std::ranges::stable_sort(cuts, {}, [](const Values& cut) { return ancestors_of(cut).size(); });
  const DataFlow flow(whole);
  const Owners owners = assign_owners(graph, cuts, flow);
  const auto is_shared = [&](const Value* value) {
    return flow.is_data(value) || std::ranges::contains(cuts | std::views::join, value);
  };
  const auto maker_of = [&](const Value* value) { return value->producer() ? owners.at(value->producer()) : 0; };

  std::vector<std::vector<Crossing>> wanted(cuts.size() + 1);
  const auto want = [&](const Crossing& crossing, size_t piece) {
    if (!std::ranges::contains(wanted[piece], crossing)) wanted[piece].push_back(crossing);
  };
  for (Value* value : cuts | std::views::join) want({value}, maker_of(value));
  for (Value* output : graph.outputs()) want({output}, is_shared(output) ? maker_of(output) : cuts.size());

  // From back to front, since what a piece takes decides what those before it give.
  std::vector<Piece> pieces(wanted.size());
  ValueSet taken;
  for (size_t piece = pieces.size(); piece-- > 0;) {
    if (wanted[piece].empty()) refuse("--at {}: no output depends on it", cuts.back()[0]->name);
    PiecePlan plan{&graph,
                   {},
                   wanted[piece],
                   [&](const Value* value) { return is_shared(value) && maker_of(value) < piece; },
                   piece == 0};
    if (piece == 0) {
      // An input that nothing reads is still an input of the whole.
      plan.inputs = graph.inputs();
      const NodeSet own = ancestors_of(wanted[0] | std::views::transform(&Crossing::value) | std::ranges::to<Values>());
      std::erase_if(plan.inputs, [&](const Value* input) {
        return taken.contains(input) &&
               std::ranges::none_of(input->uses(), [&](Use use) { return own.contains(use.node); });
      });
    }
    pieces[piece] = build_piece(whole, plan);
    for (const Crossing& input : pieces[piece].inputs) {
      if (!input.is_shape) taken.insert(input.value);
      if (!input.value->facts.other_type.empty() && input.value->producer())
        refuse("'{}' would cross the cut, and is not a tensor; cut elsewhere", input.value->name);
      if (input.is_shape || input.value->producer()) want(input, maker_of(input.value));
    }
  }
  return pieces;
}

}  // namespace onnxsmith
