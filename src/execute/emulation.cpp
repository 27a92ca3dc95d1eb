#include "execute/emulation.h"

#include <algorithm>
#include <numbers>

#include "passes/expand/expand.h"
#include "passes/precision/retyper.h"
#include "rewrite/match.h"
#include "target/target.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr ElementType fp32 = ElementType::Float;

/// The node in fp32 between casts, with what its kernel stores rounded.
bool emulate(Node& node, ElementType half, Retyper& retyper, Rewriter& rewriter) {
  Node* wide = retyper.retype(node, half, fp32);
  if (wide == nullptr) return false;
  if (!stores_inner_values(*wide)) return true;
  const auto rounded = [&](Value* stored) { return emit_cast(rewriter, emit_cast(rewriter, stored, half), fp32); };
  rewriter.move_to(*wide);
  const Values outputs = emit_expansion(*wide, rewriter, rounded);
  return outputs.empty() || rewriter.replace(*wide, outputs);
}

}  // namespace

bool needs_expansion(const Node& node) {
  static const Target cpu = find_target("cpu");
  // A 16-bit node that the CPU lacks runs once it is emulated in fp32.
  return has_expansion(node) && !cpu.accepts(node, fp32);
}

bool has_16_bit_floats(const Model& model) {
  const auto has_16_bits = [](const Value* value) {
    return value && is_float(value->type()) && bits_of(value->type()) == 16;
  };
  bool found = std::ranges::any_of(model.graph->outputs(), has_16_bits);
  for_each_node(model, [&](const Node& node) {
    found =
        found || std::ranges::any_of(node.inputs(), has_16_bits) || std::ranges::any_of(node.outputs(), has_16_bits);
  });
  return found;
}

void replace_double_cosines(Rewriter& rewriter) {
  const auto by_sine = [](Node& cosine, Rewriter& edit) {
    return cosine.output()->type() == ElementType::Double &&
           edit.replace(cosine.output(),
                        edit.emit("Sin", {edit.emit("Add", {cosine.input(0),
                                                            edit.scalar(ElementType::Double, std::numbers::pi / 2)})}));
  };
  apply_rules(rewriter, {{"emulate", {"Cos"}, Exactness::Rounding, by_sine}});
}

void expand_for_cpu(Rewriter& rewriter) {
  apply_rules(rewriter, {expansion_rule(needs_expansion)});
  replace_double_cosines(rewriter);
}

void round_weights(Model& model) {
  for_each_graph(model, [](Graph& graph) {
    for (Value* value : graph.initializers()) {
      const Tensor* weights = value->constant();
      if (weights && weights->type() == fp32 && weights->rank() > 1)
        value->initializer->tensor = with_fp16_digits(*weights);
    }
  });
}

void round_to_16_bits(Rewriter& rewriter) {
  Retyper retyper(rewriter, Retyper::Edges::Rounded);
  for (const ElementType half : {ElementType::Float16, ElementType::Bfloat16}) {
    edit_each_node(rewriter, "emulate", Exactness::Rounding,
                   [&](Node& node) { return !node.is("Cast") && emulate(node, half, retyper, rewriter); });
  }
}

}  // namespace onnxsmith
