#pragma once

#include "rewrite/driver.h"

namespace onnxsmith {

/// Computes a node whose inputs are all constants: a tensor for each output that is present, or nothing.
using Evaluator = std::function<std::optional<std::vector<Tensor>>(const Node&, const Opsets&)>;

/// Rules that make a graph smaller and keep its operators standard, in the order in which they are tried.
Rules simplify_rules(const Evaluator& evaluator);

/// Those among them that move no Transpose or Reshape.
Rules layout_preserving_rules(const Evaluator& evaluator);

/// Inlines functions and decided Ifs, turns Constant nodes into initializers and removes dead nodes. Reads no weights.
/// `first` are tried on each node before that.
void open_up(Rewriter& rewriter, Rules first = {});

void drop_uncalled_functions(Model& model);

/// Opens the model up, merges equal weights, and applies `rules` to a fixed point.
void simplify(Rewriter& rewriter, const Rules& rules);

/// The name under which `simplify` merges weights; it works on initializers, so it is not one of the rules.
inline constexpr const char* merge_weights_rule = "merge-duplicate-weights";

}  // namespace onnxsmith
