#include <algorithm>

#include "base/error.h"
#include "compile/compilation.h"
#include "passes/expand/expand.h"
#include "passes/lower/opset.h"

namespace onnxsmith {
namespace {

bool has_integer_products(const Compilation& work) {
  QuantizeOptions products = *work.plan.quantize;
  products.operators = {"MatMul"};
  products.takes_embeddings = false;
  const auto is_integer = [](const Int8Layer& layer) { return layer.form != Int8Layer::Form::WeightsOnly; };
  return work.plan.quantize->takes_products &&
         std::ranges::any_of(find_int8_layers(work.model, products, *work.state.selection).chosen, is_integer);
}

void choose_opset(Compilation& work, bool scales_rows) {
  const Plan& plan = work.plan;
  const QuantizeOptions& options = *plan.quantize;
  const int64_t needed =
      options.has_integer_kernels() ? integer_opset : (options.is_standard ? block_dequantize_opset : 0);
  const bool may_rise = plan.optimizes() && !options.is_standard && !plan.request.has("opset") &&
                        plan.target.newest_opset() >= row_quantize_opset;
  try {
    if (scales_rows && may_rise && work.model.opset() < row_quantize_opset)
      convert_opset(work.rewriter, row_quantize_opset, work.simplification);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): older opsets have a slightly slower spelling
  }
  if (work.model.opset() < needed) convert_opset(work.rewriter, needed, work.simplification);
}

void prepare(Compilation& work) {
  const QuantizeOptions& options = *work.plan.quantize;
  const Selection& selection = *work.state.selection;
  Lowering& lowering = work.state.lowering;
  for (const std::string& pattern : selection.unmatched())
    work.warn({text("'{}' names no layer with weights", pattern), Diagnostic::Kind::UnmatchedPattern});
  choose_opset(work, false);
  // A BatchNormalization must be inside its convolution before that is rounded.
  if (options.has_static_scales() && !work.plan.optimizes()) work.simplify();
  if (options.takes_products) apply_rules(work.rewriter, projection_rules(selection));
  const bool takes_tables = options.takes_embeddings || (options.has_integer_kernels() && options.operators.empty());
  if (takes_tables)
    apply_rules(work.rewriter,
                {expansion_rule([](const Node& node) { return node.is("com.microsoft::EmbedLayerNormalization"); })});
  const bool has_integers = has_integer_products(work);
  if (has_integers) choose_opset(work, true);
  lowering.fuses_embeddings = !takes_tables;
  lowering.prefers_multi_head = true;
  // Integer products share the rounding of their input anyway, and then need no Split.
  lowering.merges_projections = !has_integers && !splits_projections(work.model, selection);
}

}  // namespace

extern const Pass prepare_to_quantize_pass{
    "prepare-to-quantize", "take the weights to be quantized out of fused operators", when_quantizing, prepare};

}  // namespace onnxsmith
