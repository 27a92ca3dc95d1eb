#include "passes/simplify/rule_sets.h"

namespace onnxsmith {
namespace {

bool merge_casts(Node& node, Rewriter& rewriter) {
  const Node* inner = node.input(0)->made_by("Cast");
  if (inner == nullptr) return false;
  const ElementType from = inner->input(0)->type();
  const ElementType middle = inner->output()->type();
  const ElementType to = node.output()->type();
  if (!is_lossless_cast(from, middle) || !is_numeric(to)) return false;
  // Out of range, an integer wraps around where a float need not.
  if (is_integer(from) && is_float(middle) && is_integer(to) && !is_lossless_cast(from, to)) return false;
  return rewriter.replace(node.output(), emit_cast(rewriter, inner->input(0), to));
}

bool resolve_cast_like(Node& node, Rewriter& rewriter) {
  if (!is_known(node.input(1)->type())) return false;
  Attributes attributes = node.attributes;
  attributes.push_back(Attribute::of_int("to", static_cast<int64_t>(node.input(1)->type())));
  return rewriter.replace(node.output(), rewriter.emit("Cast", {node.input(0)}, std::move(attributes)));
}

}  // namespace

Rules cast_rules() {
  return {
      {"merge-casts", {"Cast"}, Exactness::Exact, merge_casts},
      {"merge-casts", {"CastLike"}, Exactness::Exact, resolve_cast_like},
  };
}

}  // namespace onnxsmith
