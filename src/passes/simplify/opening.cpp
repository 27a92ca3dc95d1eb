#include <algorithm>

#include "ops/version_converter.h"
#include "passes/simplify/rule_sets.h"

namespace onnxsmith {
namespace {

bool lift_constant(Node& node, Rewriter& rewriter) {
  const auto tensor = constant_node_tensor(node);
  return tensor && rewriter.replace(node.output(), rewriter.constant(*tensor));
}

/// Puts a graph's nodes in the place of `node`, whose outputs keep their names.
bool inline_graph(Node& node, const Graph& body, GraphCopier copier, Rewriter& rewriter) {
  const Values results = rewriter.splice(body, copier);
  for (Value* result : results) {
    if (std::ranges::contains(copier.nodes, result->producer())) result->name.clear();
  }
  return rewriter.replace(node, results);
}

bool inline_constant_if(Node& node, Rewriter& rewriter) {
  const auto condition = constant_ints(node.input(0));
  if (!condition || condition->size() != 1) return false;
  const Graph& branch = *node.subgraph(condition->front() != 0 ? "then_branch" : "else_branch");
  return branch.inputs().empty() && branch.outputs().size() == node.outputs().size() &&
         inline_graph(node, branch, {}, rewriter);
}

/// Whether the body means the same under the model's opsets as under its own.
bool has_compatible_opsets(const Function& function, const Opsets& opsets) {
  bool compatible = true;
  for_each_node(*function.body, [&](const Node& node) {
    const std::string_view domain = domain_of(node.kind());
    compatible = compatible && (opsets.version(domain) == 0 ||
                                is_portable(node, function.opsets.version(domain), opsets.version(domain)));
  });
  return compatible;
}

bool inline_function(Node& node, Rewriter& rewriter) {
  Model& model = rewriter.model();
  const Function* function = model.function_called_by(node);
  if (function == nullptr || !has_compatible_opsets(*function, model.opsets)) return false;
  const Graph& body = *function->body;
  if (node.inputs().size() > body.inputs().size() || node.outputs().size() > body.outputs().size()) return false;
  const std::string& label = node.name.empty() && node.output() ? node.output()->name : node.name;
  GraphCopier copier{.prefix = label.empty() ? "" : label + "/"};
  copier.bind = [&](const std::string& name) { return function->attribute_for(node, name); };
  for (size_t i = 0; i < body.inputs().size(); ++i) copier.values[body.inputs()[i]] = node.input(i);
  if (!std::ranges::all_of(body.outputs(), [&](Value* output) { return copier.translate(output); })) return false;
  for (const auto& [domain, version] : function->opsets.entries()) {
    if (model.opsets.version(domain) == 0) model.opsets.set(domain, version);
  }
  return inline_graph(node, body, std::move(copier), rewriter);
}

/// ONNX's shape inference takes an STFT without the attribute for two-sided, and refuses the model once sizes are
/// known.
bool state_one_sidedness(Node& node, Rewriter& rewriter) {
  return !node.attribute("onesided") &&
         rewriter.replace(node.output(), rewriter.emit("STFT", node.inputs(), {Attribute::of_int("onesided", 1)}));
}

}  // namespace

Rules opening_rules() {
  using enum Exactness;
  return {
      {"remove-dead-nodes", {}, Exact, [](Node& node, Rewriter& rewriter) { return rewriter.remove_if_dead(node); }},
      {"inline-functions", {}, Exact, inline_function},
      {"lift-constants", {"Constant"}, Exact, lift_constant},
      {"state-defaults", {"STFT"}, Exact, state_one_sidedness},
      {"inline-constant-if", {"If"}, Exact, inline_constant_if},
  };
}

}  // namespace onnxsmith
