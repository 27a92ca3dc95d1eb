#include "passes/surgery/cutting.h"

#include <algorithm>
#include <ranges>

#include "analysis/views.h"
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
Owners assign_owners(const Graph& graph, const std::vector<Values>& cuts, const DataFlow& flow, std::string_view flag) {
  Owners owners;
  for (size_t piece = 0; piece < cuts.size(); ++piece) {
    ValueSet later;
    for (const Values& cut : cuts | std::views::drop(piece)) later.merge(descendants_of(cut, graph, flow));
    const auto is_taken = [&](const Value* value) { return owners.contains(value->producer()); };
    if (std::ranges::all_of(cuts[piece], is_taken))
      refuse("{0} {1}: an earlier cut needs this tensor, so no node lies between them; name both in one {0}", flag,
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

/// It takes the inputs that it reads, and those that no later piece has `taken`, which are still inputs of the whole.
Piece build_first_piece(const Model& whole, PiecePlan plan, const ValueSet& taken) {
  const NodeSet own = ancestors_of(plan.outputs | std::views::transform(&Crossing::value) | std::ranges::to<Values>());
  const auto build = [&](bool measures_inputs) {
    const auto needs = [&](Use use) {
      return own.contains(use.node) && (measures_inputs || !only_measures(*use.node));
    };
    plan.measures_inputs = measures_inputs;
    plan.inputs = whole.graph->inputs();
    std::erase_if(plan.inputs, [&](const Value* input) {
      return taken.contains(input) && std::ranges::none_of(input->uses(), needs);
    });
    return build_piece(whole, plan);
  };
  // An NPU's compiler drops an input that is only measured, so sizes are read off the other inputs if those show them.
  Piece piece = build(false);
  return std::ranges::any_of(piece.inputs, &Crossing::is_shape) ? build(true) : std::move(piece);
}

}  // namespace

void check_cut(const Value& value, std::string_view flag) {
  if (const Node* owner = value.graph().owner())
    refuse("{} {}: it lies inside the {}, which cannot be cut in two. Extract that subgraph, or freeze what decides it",
           flag, value.name, owner->describe());
  if (!value.producer())
    refuse("{} {}: it is {}; name a tensor that a node computes", flag, value.name,
           value.is_input() ? "an input" : "a constant");
  if (std::ranges::all_of(value.uses(), [](Use use) { return use.node == &use.node->graph().sink(); }))
    refuse("{} {}: no node reads it, so nothing would come after the cut", flag, value.name);
}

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

std::vector<Piece> split_into_pieces(const Model& whole, std::vector<Values> cuts, std::string_view flag) {
  for (const Value* value : cuts | std::views::join) check_cut(*value, flag);
  std::ranges::stable_sort(cuts, {}, [](const Values& cut) { return ancestors_of(cut).size(); });
  const Owners owners = assign_owners(*whole.graph, cuts, DataFlow(whole), flag);
  return split_by_owners(whole, owners, cuts.size() + 1, cuts | std::views::join | std::ranges::to<Values>());
}

std::vector<Piece> split_by_owners(const Model& whole, const Owners& owners, size_t count, const Values& cuts) {
  const Graph& graph = *whole.graph;
  const DataFlow flow(whole);
  const auto is_shared = [&](const Value* value) { return flow.is_data(value) || std::ranges::contains(cuts, value); };
  const auto maker_of = [&](const Value* value) { return value->producer() ? owners.at(value->producer()) : 0; };

  std::vector<std::vector<Crossing>> wanted(count);
  const auto want = [&](const Crossing& crossing, size_t piece) {
    if (!std::ranges::contains(wanted[piece], crossing)) wanted[piece].push_back(crossing);
  };
  for (Value* value : cuts) want({value}, maker_of(value));
  for (Value* output : graph.outputs()) want({output}, is_shared(output) ? maker_of(output) : count - 1);

  // From back to front, since what a piece takes decides what those before it give.
  std::vector<Piece> pieces(wanted.size());
  ValueSet taken;
  for (size_t piece = pieces.size(); piece-- > 0;) {
    ensure(!wanted[piece].empty() || !cuts.empty(), "nothing depends on a piece");
    if (wanted[piece].empty()) refuse("no output depends on the cut at '{}'", cuts.back()->name);
    const PiecePlan plan{
        &graph, {}, wanted[piece], [&](const Value* value) { return is_shared(value) && maker_of(value) < piece; }};
    pieces[piece] = piece == 0 ? build_first_piece(whole, plan, taken) : build_piece(whole, plan);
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
