#include <algorithm>

#include "compile/compilation.h"
#include "ops/private_ops.h"
#include "passes/raise/dynamic_quantization.h"

namespace onnxsmith {
namespace {

bool is_dynamically_quantized(const Plan& plan, const Model& model) {
  bool found = false;
  for_each_node(model, [&](const Node& node) { found = found || node.is("DynamicQuantizeLinear"); });
  return plan.optimizes() && found;
}

void fuse_quantized(Compilation& work) {
  const Target& target = work.plan.target;
  const auto needed = opset_for_fused(target, op::attention, ElementType::Float);
  const bool fuses_attention =
      needed && work.rewriter.is_enabled("fuse-attention") &&
      (!target.keeps_opset || *needed <= work.plan.request.integer("opset").value_or(work.model.opset()));
  if (fuses_attention && work.rewrite({float_attention_rule()})) {
    work.warn(
        "its attention is computed in float again, which is faster once it is fused; the check compares it with the "
        "original changed likewise. --disable unquantize-attention keeps the rounding");
  }
  work.rewrite({integer_product_rule(target)});
}

}  // namespace

extern const Pass fuse_quantized_pass{"fuse-quantized",
                                      "join the nodes of dynamically quantized layers, and free attention of them",
                                      is_dynamically_quantized, fuse_quantized,
                                      [] { return names_of({{float_attention_rule(), integer_product_rule({})}}); }};

}  // namespace onnxsmith
