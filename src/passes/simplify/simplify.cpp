#include "passes/simplify/simplify.h"

#include <unordered_set>

#include "passes/simplify/rule_sets.h"

namespace onnxsmith {
namespace {

void drop_uncalled_functions(Model& model) {
  std::unordered_set<const Graph*> called;
  std::vector<Graph*> pending{model.graph.get()};
  while (!pending.empty() && !model.functions.empty()) {
    Graph& graph = *pending.back();
    pending.pop_back();
    for_each_node(graph, [&](const Node& node) {
      const Function* function = model.function_called_by(node);
      if (function && called.insert(function->body.get()).second) pending.push_back(function->body.get());
    });
  }
  std::erase_if(model.functions, [&](const Function& function) { return !called.contains(function.body.get()); });
}

}  // namespace

Rules simplify_rules(const Evaluator& evaluator) {
  Rules rules;
  for (Rules set : {opening_rules(), identity_rules(), size_rules(), duplicate_rules(), folding_rules(evaluator),
                    layout_rules(), transpose_rules(), cast_rules(), slice_rules(), absorption_rules()}) {
    rules.append_range(std::move(set));
  }
  return rules;
}

void open_up(Rewriter& rewriter) { apply_rules(rewriter, opening_rules()); }

void simplify(Rewriter& rewriter, const Rules& rules) {
  open_up(rewriter);
  merge_duplicate_weights(rewriter);
  apply_rules(rewriter, rules);
  drop_uncalled_functions(rewriter.model());
}

}  // namespace onnxsmith
