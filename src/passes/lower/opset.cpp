#include "passes/lower/opset.h"

#include <algorithm>

#include "base/error.h"
#include "ops/schema.h"
#include "ops/version_converter.h"

namespace onnxsmith {
namespace {

using Plan = std::vector<std::pair<Node*, Respelling>>;

Plan plan_conversion(Rewriter& rewriter, int64_t opset) {
  const Model& model = rewriter.model();
  if (const Rules rules = portable_spellings(model.opset(), opset); !rules.empty()) apply_rules(rewriter, rules);
  Plan plan;
  for_each_node(*model.graph, [&](Node& node) { plan.emplace_back(&node, respell(node, model.opset(), opset)); });
  return plan;
}

void substitute(Node& node, const Graph& graph, Rewriter& rewriter) {
  if (node.is_erased()) return;
  rewriter.edit("convert-opset", Exactness::Rounding, node, [&] {
    GraphCopier copier;
    auto formal = graph.inputs().begin();
    for (Value* input : node.inputs()) {
      if (input) copier.values[*formal++] = input;
    }
    const Values results = rewriter.splice(graph, copier);
    Values replacements;
    auto result = results.begin();
    for (const Value* output : node.outputs()) replacements.push_back(output ? *result++ : nullptr);
    return rewriter.replace(node, replacements);
  });
}

}  // namespace

void convert_opset(Rewriter& rewriter, int64_t opset, const Rules& tidy) {
  Model& model = rewriter.model();
  if (model.opset() == opset) return;
  if (model.opset() > newest_opset())
    refuse("opset {} is newer than {}, the last that can be converted", model.opset(), newest_opset());
  if (!model.functions.empty())
    refuse("its function '{}' is not inlined, so its opset cannot be converted", op_type_of(model.functions[0].kind));
  Plan plan = plan_conversion(rewriter, opset);
  while (std::ranges::any_of(plan, [](const auto& step) { return step.second.is_in_old_opset; })) {
    for (const auto& [node, respelling] : plan) {
      if (respelling.is_in_old_opset) substitute(*node, *respelling.graph, rewriter);
    }
    apply_rules(rewriter, tidy);
    plan = plan_conversion(rewriter, opset);
  }
  model.opsets.set("", opset);
  model.ir_version = std::max(model.ir_version, ir_version_for_opset(opset));
  for (auto& [node, respelling] : plan) {
    node->needs_inference = true;
    if (respelling.graph) {
      substitute(*node, *respelling.graph, rewriter);
    } else {
      node->attributes = std::move(respelling.attributes);
    }
  }
}

}  // namespace onnxsmith
