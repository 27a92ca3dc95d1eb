#include "passes/simplify/simplify.h"

#include <unordered_set>

#include "ir/sparse_weights.h"
#include "passes/simplify/rule_sets.h"

namespace onnxsmith {

Rules layout_preserving_rules(const Evaluator& evaluator) {
  Rules rules;
  for (const Rules& set : {opening_rules(), retired_operator_rules(), identity_rules(), loop_rules(), size_rules(),
                           duplicate_rules(), folding_rules(evaluator)})
    rules.append_range(set);
  return rules;
}

Rules simplify_rules(const Evaluator& evaluator) {
  Rules rules = layout_preserving_rules(evaluator);
  for (const Rules& set : {layout_rules(), transpose_rules(), cast_rules(), slice_rules(), absorption_rules()})
    rules.append_range(set);
  return rules;
}

void drop_uncalled_functions(Model& model) {
  std::unordered_set<const Graph*> called;
  for (const Function* function : functions_called(model, *model.graph)) called.insert(function->body.get());
  std::erase_if(model.functions, [&](const Function& function) { return !called.contains(function.body.get()); });
}

void open_up(Rewriter& rewriter, Rules first) {
  expand_sparse_weights(rewriter.model());
  first.append_range(opening_rules());
  apply_rules(rewriter, first);
}

void simplify(Rewriter& rewriter, const Rules& rules) {
  open_up(rewriter);
  merge_duplicate_weights(rewriter);
  apply_rules(rewriter, rules);
  drop_uncalled_functions(rewriter.model());
}

}  // namespace onnxsmith
