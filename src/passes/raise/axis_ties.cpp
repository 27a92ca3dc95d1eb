#include "passes/raise/axis_ties.h"

#include <ranges>

#include "analysis/attention_sizes.h"
#include "analysis/namesake_links.h"
#include "base/error.h"
#include "passes/raise/size_guard.h"
#include "rewrite/driver.h"

namespace onnxsmith {
namespace {

Dims input_sizes(const Model& model, const Inference& inference) {
  Dims sizes;
  for (const Value* input : model.graph->inputs()) sizes.append_range(inference.own_sizes(*input));
  return sizes;
}

/// The two sizes that a tie makes equal. Empty if the model lacks one of its axes.
std::optional<std::pair<Dim, Dim>> sides_of(const AxisTie& tie, const Model& model, const Inference& inference) {
  Dims sizes;
  for (const InputAxis& each : {tie.axis, tie.equals}) {
    const auto input = std::ranges::find(model.graph->inputs(), each.input, &Value::name);
    if (input == model.graph->inputs().end() || each.axis >= (*input)->rank()) return std::nullopt;
    sizes.push_back(inference.own_sizes(**input)[each.axis]);
  }
  return std::pair(tie.or_one ? broadcast(sizes[0], sizes[1]) : sizes[0], sizes[1]);
}

std::vector<Graph*> graphs_of(const Model& model) {
  std::vector<Graph*> graphs;
  for_each_graph(*model.graph, [&](Graph& graph) { graphs.push_back(&graph); });
  return graphs;
}

/// A model as someone sees it who was told nothing: what holds there is what its own operators demand.
class FreshLook {
 public:
  explicit FreshLook(const Model& model) : copy_(copy_model(model)) {
    Rewriter rewriter(copy_, inference_);
    apply_rules(rewriter, {});
  }

  bool demands(const AxisTie& tie, size_t graph_index) {
    const auto sides = sides_of(tie, copy_, inference_);
    return !sides || are_equal(sides->first, sides->second, *graphs_[graph_index]);
  }

 private:
  bool are_equal(Dim a, Dim b, Graph& graph) {
    std::vector<Graph*> nesting;
    for (Graph* inner = &graph; inner->owner(); inner = &inner->owner()->graph()) nesting.push_back(inner);
    for (Graph* subgraph : nesting | std::views::reverse) inference_.enter(*subgraph);
    const bool is_proven = inference_.relations().resolve(a) == inference_.relations().resolve(b);
    for (size_t i = 0; i < nesting.size(); ++i) inference_.leave();
    return is_proven;
  }

  Model copy_;
  Inference inference_{copy_};
  std::vector<Graph*> graphs_ = graphs_of(copy_);
};

}  // namespace

void AxisTies::adopt(const std::vector<AxisTie>& recorded) {
  for (const AxisTie& tie : recorded) {
    const auto sides = tie.in_branch ? std::nullopt : sides_of(tie, rewriter_.model(), rewriter_.inference());
    if (!sides) continue;
    if (sides->first.is_constant() && sides->second.is_constant() && sides->first != sides->second)
      refuse("these sizes break what the model assumes: {}", describe(tie));
    rewriter_.inference().require_equal(sides->first, sides->second);
    made_.push_back({tie, rewriter_.model().graph.get()});
  }
}

bool AxisTies::tie_for_attention() {
  const Model& model = rewriter_.model();
  if (first_namesakes(input_sizes(model, rewriter_.inference())).empty()) return false;
  for (const Value* input : model.graph->inputs()) {
    for (const auto [axis, size] : std::views::enumerate(rewriter_.inference().own_sizes(*input))) {
      if (!size.is_constant()) axes_[size] = {input->name, axis};
    }
  }
  const size_t before = made_.size();
  tie_in(*model.graph);
  rewriter_.inference().spread_equalities();
  return made_.size() > before;
}

void AxisTies::tie_in(Graph& graph) {
  Inference& inference = rewriter_.inference();
  const auto resolved = [&](Dim dim) { return inference.relations().resolve(dim); };
  const AttentionSizes sizes = attention_sizes(graph, takes_standard);
  const auto is_of_data = [&](Dim size) { return sizes.of_data.contains(size); };
  NamesakeLinks links;
  for (const auto& [left, right] : sizes.meetings) {
    for (const auto& [a, b] : links.meet({resolved(left), resolved(right), resolved(broadcast(left, right))})) {
      // Kernels share one row of a mask among the batch, so that stays possible.
      const auto [size, equals] = is_of_data(b) && !is_of_data(a) ? std::pair(a, b) : std::pair(b, a);
      tie(resolved(size), resolved(equals), !is_of_data(size) && axes_[size].axis == 0, graph);
    }
  }
  for (const auto& [added, stream, may_be_shared] : sizes.residuals)
    tie(resolved(added), resolved(stream), may_be_shared, graph);
  // A block needs plain sizes, where the sum of two lookups or a mask reshaped by the tokens' batch has a formula.
  for (const Dim formula : sizes.formulas) {
    const Dims symbols = resolved(formula).symbols();
    const SizeMap firsts = first_namesakes(symbols);
    if (!substitute(resolved(formula), firsts).is_input_size()) continue;
    for (const Dim size : symbols) {
      if (firsts.contains(size) && axes_.at(size).input != axes_.at(firsts.at(size)).input)
        tie(resolved(size), resolved(firsts.at(size)), false, graph);
    }
  }
  // An exporter may have baked a batch of 1 into the data's Reshapes, and not into the mask's.
  const Dims all = sizes.of_masks.empty() ? Dims{} : input_sizes(rewriter_.model(), inference);
  for (const Dim baked : all | std::views::filter([&](Dim size) { return resolved(size) == 1; })) {
    for (const Dim size : sizes.of_masks) {
      if (are_namesakes(size, baked) && !is_of_data(size)) tie(resolved(size), baked, false, graph);
    }
  }
  for (const Node& node : graph) {
    for (Graph* subgraph : node.subgraphs()) {
      inference.enter(*subgraph);
      tie_in(*subgraph);
      inference.leave();
    }
  }
}

void AxisTies::tie(Dim size, Dim equals, bool or_one, Graph& graph) {
  if (!are_namesakes(size, equals)) return;
  const Dim both = rewriter_.relations().resolve(broadcast(size, equals));
  if (or_one && both == equals) return;
  const AxisTie tie{axes_.at(size), axes_.at(equals), or_one && both == broadcast(size, equals),
                    graph.owner() != nullptr};
  if (!tie.in_branch && !allows(tie)) return;
  rewriter_.inference().require_equal(tie.or_one ? both : size, equals);
  made_.push_back({tie, &graph});
}

void AxisTies::enforce(const PaddingPromise& promise) {
  if (made_.empty()) return;
  FreshLook result(rewriter_.model());
  const std::vector<Graph*> graphs = graphs_of(rewriter_.model());
  std::map<size_t, std::vector<AxisTie>> unchecked;
  for (auto [tie, graph] : made_) {
    if (promise.of(tie.axis.input) != Padding::Any || promise.of(tie.equals.input) != Padding::Any) continue;
    // A branch may have been inlined since.
    while (!std::ranges::contains(graphs, graph)) graph = &graph->owner()->graph();
    const auto index = static_cast<size_t>(std::ranges::find(graphs, graph) - graphs.begin());
    if (!result.demands(tie, index)) unchecked[index].push_back(tie);
  }
  for (const auto& [index, ties] : unchecked) guard_sizes(rewriter_, *graphs[index], ties);
}

std::vector<AxisTie> AxisTies::all() const {
  return made_ | std::views::transform(&Made::tie) | std::ranges::to<std::vector>();
}

void trust_names(Rewriter& rewriter, const std::function<bool(const std::string&)>& is_chosen) {
  const Dims sizes = input_sizes(rewriter.model(), rewriter.inference());
  const SizeMap firsts = first_namesakes(sizes);
  for (const Dim size : sizes) {
    if (firsts.contains(size) && is_chosen(plain_name(size))) rewriter.inference().require_equal(size, firsts.at(size));
  }
  rewriter.inference().spread_equalities();
}

}  // namespace onnxsmith
