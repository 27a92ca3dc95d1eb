#include "compile/compilation.h"

namespace onnxsmith {
namespace {

void widen_model(Compilation& work) {
  const Plan& plan = work.plan;
  std::vector unwanted{ElementType::Bfloat16};
  if (!plan.precision.is_fp16()) unwanted.push_back(ElementType::Float16);
  widen(work.rewriter, unwanted, plan.request.flag("keep_io_types"));
  work.simplify();
  const bool stays_fp16 = plan.precision.is_fp16() && is_fp16_already(work.model);
  // A target that has bf16 has the same fused forms for it.
  work.state.lowering.is_for_fp16 = (plan.precision.is_fp16() && !stays_fp16) || plan.precision.is_bf16();
  // An earlier conversion may have left a norm apart from its sum on purpose.
  work.state.adopts_fused_operators = !stays_fp16 || !plan.target.computes_in_fp16;
  if (stays_fp16 && !plan.quantize)
    work.warn("the model is in fp16 already, so its remaining fp32 nodes are not converted");
}

}  // namespace

extern const Pass widen_pass{
    "widen", "compute in fp32 what the model has in a 16-bit type that is not wanted",
    [](const Plan& plan, const Model&) { return plan.precision.compute != Precision::Compute::AsInput; }, widen_model};

}  // namespace onnxsmith
