// A value that a Loop or Scan only hands from trip to trip is read from outside instead, where a weight is a constant.

#include <algorithm>
#include <ranges>

#include "passes/simplify/rule_sets.h"

namespace onnxsmith {
namespace {

/// Where the carried values start among the inputs of the node and its body, and among the body's outputs.
struct Carried {
  size_t first_input = 0;
  size_t first_result = 0;
  size_t count = 0;
};

std::optional<Carried> carried_by(const Node& node, int64_t opset) {
  const Graph& body = *node.subgraph("body");
  const bool is_loop = node.is("Loop");
  // The first Scan had a batch axis on its states.
  if (!is_loop && opset < 9) return std::nullopt;
  const int64_t count = std::ssize(node.inputs()) - (is_loop ? 2 : node.int_or("num_scan_inputs", 0));
  const Carried carried{is_loop ? 2U : 0U, is_loop ? 1U : 0U, static_cast<size_t>(count)};
  const bool fits = count > 0 && body.inputs().size() == node.inputs().size() &&
                    body.outputs().size() == carried.first_result + node.outputs().size() &&
                    node.outputs().size() >= carried.count;
  return fits ? std::optional(carried) : std::nullopt;
}

bool hoist_invariants(Node& node, Rewriter& rewriter) {
  const auto carried = carried_by(node, rewriter.opset());
  if (!carried) return false;
  const auto [first_input, first_result, count] = *carried;
  const Graph& old_body = *node.subgraph("body");
  std::vector<bool> is_invariant(node.outputs().size());
  // The node needs an output, and before opset 11 a Loop needs a carried value.
  size_t left = (node.is("Loop") && rewriter.opset() < 11 ? count : node.outputs().size()) - 1;
  for (size_t i = 0; i < count && left > 0; ++i) {
    const Value* result = old_body.outputs()[first_result + i];
    is_invariant[i] = result == old_body.inputs()[first_input + i] || result == node.input(first_input + i);
    left -= is_invariant[i] ? 1 : 0;
  }
  if (!std::ranges::contains(is_invariant, true)) return false;

  Node& loop = node.graph().insert(node, node.kind(), {}, 0);
  const auto body = std::make_shared<Graph>(&loop);
  body->name = old_body.name;
  GraphCopier copier;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const Value* formal = old_body.inputs()[i];
    if (i >= first_input && i < first_input + count && is_invariant[i - first_input]) {
      copier.values[formal] = node.input(i);
    } else {
      loop.set_input(loop.inputs().size(), node.input(i));
      (copier.values[formal] = body->add_input(formal->name))->declaration = formal->declaration;
    }
  }
  const Values results = copier.copy_before(old_body, body->sink());
  for (size_t i = 0; i < results.size(); ++i) {
    if (i < first_result || !is_invariant[i - first_result]) body->add_output(results[i], old_body.ports[i]);
  }
  for (Value* constant : body->initializers()) {
    if (constant->constant()) constant->facts = facts_of(*constant->constant());
  }
  loop.attributes = node.attributes;
  std::ranges::find(loop.attributes, "body", &Attribute::name)->graphs = {body};
  Values replacements;
  for (size_t i = 0; i < node.outputs().size(); ++i)
    replacements.push_back(is_invariant[i] ? node.input(first_input + i) : loop.add_output());
  rewriter.adopt(loop);
  return rewriter.replace(node, replacements);
}

/// Both branches hand on one value from outside.
bool bypass_branches(Node& node, Rewriter& rewriter) {
  for (const auto [output, first, second] : std::views::zip(node.outputs(), node.subgraph("then_branch")->outputs(),
                                                            node.subgraph("else_branch")->outputs())) {
    if (output && !output->uses().empty() && first == second && first->facts.other_type.empty())
      return rewriter.replace(output, first);
  }
  return false;
}

}  // namespace

Rules loop_rules() {
  return {{"hoist-loop-invariants", {"Loop", "Scan"}, Exactness::Exact, hoist_invariants},
          {"remove-identities", {"If"}, Exactness::Exact, bypass_branches}};
}

}  // namespace onnxsmith
