#include <algorithm>
#include "ops/traits.h"
#include "passes/expand/expansions.h"

namespace onnxsmith {
namespace {

const Expansions& expansions() {
  static const Expansions all = [] {
    Expansions table;
    add_attention_expansions(table);
    add_layer_expansions(table);
    add_integer_expansions(table);
    return table;
  }();
  return all;
}

}  // namespace

bool has_expansion(const Node& node) { return expansions().contains(node.kind()); }

bool stores_inner_values(const Node& node) {
  const std::string_view op = op_type_of(node.kind());
  return has_expansion(node) && (is_fused_attention(node) || op.starts_with("Skip") || op.starts_with("Bias"));
}

Values emit_expansion(const Node& node, Rewriter& rewriter, const Stores& stores, bool zeroes_dead_rows) {
  const auto has_type = [](const Value* input) { return !input || is_known(input->type()); };
  if (!has_expansion(node) || rewriter.opset() < Builder::oldest_opset || !std::ranges::all_of(node.inputs(), has_type))
    return {};
  Values outputs = zeroes_dead_rows ? emit_attention_with_zeroed_rows(node, rewriter)
                                    : expansions().at(node.kind())(node, rewriter, stores);
  outputs.resize(node.outputs().size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i] && node.output(i) && !node.output(i)->uses().empty()) return {};
  }
  return outputs;
}

Rule expansion_rule(std::function<bool(const Node&)> is_wanted, std::function<bool()> zeroes_dead_rows) {
  return {"expand-fused-operators",
          {},
          Exactness::Rounding,
          [is_wanted = std::move(is_wanted), zeroes_dead_rows = std::move(zeroes_dead_rows)](Node& node,
                                                                                             Rewriter& rewriter) {
            if (!has_expansion(node) || !is_wanted(node)) return false;
            const bool zeroes = node.is("Attention") && node.input(3) && zeroes_dead_rows && zeroes_dead_rows();
            const Values outputs = emit_expansion(node, rewriter, std::identity{}, zeroes);
            return !outputs.empty() && rewriter.replace(node, outputs);
          }};
}

}  // namespace onnxsmith
