#include "runtime/evaluator.h"

#include <algorithm>

#include "base/text.h"
#include "io/onnx_encoder.h"
#include "ops/schema.h"

namespace onnxsmith {
namespace {

/// Integer division by zero, or of the lowest integer by -1, would kill the process.
bool would_trap(const Node& node) {
  if ((!node.is("Div") && !node.is("Mod")) || !is_integer(node.input(1)->type())) return false;
  const Ints divisors = node.input(1)->constant()->integers();
  const auto is_lowest = [](int64_t x) { return x == INT64_MIN || x == INT32_MIN; };
  return std::ranges::contains(divisors, 0) ||
         (std::ranges::contains(divisors, -1) && std::ranges::any_of(node.input(0)->constant()->integers(), is_lowest));
}

}  // namespace

std::optional<std::vector<Tensor>> evaluate_node(Runtime& runtime, const Node& node, const Opsets& opsets) {
  if (would_trap(node)) return std::nullopt;
  // The operator's own version, so that a runtime older than the model's opset still folds what it knows.
  const std::string_view domain = domain_of(node.kind());
  const int64_t version = since_version(node.kind(), opsets).value_or(opsets.version(domain));
  Model model;
  model.opsets.set("", std::max(domain.empty() ? version : 0, oldest_understood_opset));
  if (!domain.empty()) model.opsets.set(domain, version);
  model.ir_version = ir_version_for_opset(model.opset());

  Graph& graph = *model.graph;
  Node& copy = graph.append(node.kind(), {}, 0);
  copy.attributes = node.attributes;
  Feeds feeds;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    Value* input = node.input(i) ? graph.add_input(text("i{}", i)) : nullptr;
    copy.set_input(i, input);
    if (input == nullptr) continue;
    input->declaration = {declare_tensor(node.input(i)->type(), node.input(i)->facts.shape)};
    feeds[input->name] = *node.input(i)->constant();
  }
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    if (Value* output = copy.add_output(node.output(i) != nullptr))
      graph.add_output(output, {output->name = text("o{}", i)});
  }
  try {
    std::vector<Tensor> results;
    for (Output& output : Session(runtime, encode_model(model).flatten()).run(feeds)) {
      if (output.tensors.size() != 1) return std::nullopt;
      results.push_back(std::move(output.tensors[0]));
    }
    return results;
  } catch (const RunError&) {
    return std::nullopt;
  }
}

}  // namespace onnxsmith
