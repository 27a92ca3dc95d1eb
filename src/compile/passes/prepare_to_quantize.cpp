#include <algorithm>

#include "base/error.h"
#include "compile/compilation.h"
#include "passes/expand/expand.h"
#include "passes/lower/opset.h"

namespace onnxsmith {
namespace {

void raise_opset_for_rows(Compilation& work) {
  const Plan& plan = work.plan;
  if (!plan.optimizes() || plan.quantize->is_standard || plan.request.has("opset") ||
      plan.target.newest_opset() < row_quantize_opset || work.model.opset() >= row_quantize_opset)
    return;
  try {
    convert_opset(work.rewriter, row_quantize_opset, work.simplification);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): older opsets have a slightly slower spelling
  }
}

void prepare(Compilation& work) {
  const QuantizeOptions& options = *work.plan.quantize;
  const Selection& selection = *work.state.selection;
  Lowering& lowering = work.state.lowering;
  for (const std::string& pattern : selection.unmatched())
    work.warn({text("'{}' names no layer with weights", pattern), Diagnostic::Kind::UnmatchedPattern});
  const int64_t needed =
      options.has_integer_kernels() ? integer_opset : (options.is_standard ? block_dequantize_opset : 0);
  if (work.model.opset() < needed) convert_opset(work.rewriter, needed, work.simplification);
  // A BatchNormalization must be inside its convolution before that is rounded.
  if (options.has_static_scales() && !work.plan.optimizes()) work.simplify();
  if (options.takes_products) apply_rules(work.rewriter, projection_rules(selection));
  const bool takes_tables = options.takes_embeddings || (options.has_integer_kernels() && options.operators.empty());
  if (takes_tables)
    apply_rules(work.rewriter,
                {expansion_rule([](const Node& node) { return node.is("com.microsoft::EmbedLayerNormalization"); })});
  // A decoder's integer products read only an encoder's states, and a convolutional model has just a head.
  constexpr double minor = 0.1;
  const std::vector<Int8Layer> products = find_integer_products(work.model, options, selection);
  const bool has_integers =
      std::ranges::fold_left(products, 0.0, [](double sum, const Int8Layer& each) { return sum + each.work; }) >
          minor &&
      std::ranges::any_of(products, [](const Int8Layer& each) { return !each.readers[0].node->input(0)->is_input(); });
  if (has_integers) raise_opset_for_rows(work);
  lowering.fuses_embeddings = !takes_tables;
  lowering.prefers_multi_head = true;
  lowering.is_for_integers = has_integers;
  // A merged product in blocks rounds its input only once, which pays for the Split.
  lowering.target.has_slow_split = false;
  // Integer products share the rounding of their input anyway, and then need no Split.
  lowering.merges_projections = !has_integers && !splits_projections(work.model, selection);
}

}  // namespace

extern const Pass prepare_to_quantize_pass{
    "prepare-to-quantize", "take the weights to be quantized out of fused operators", when_quantizing, prepare};

}  // namespace onnxsmith
