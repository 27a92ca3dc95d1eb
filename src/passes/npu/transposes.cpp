
#include "algebra/transpose_search.h"
#include "ops/operands.h"
#include "passes/npu/npu.h"

namespace onnxsmith {

Value* emit_fitted_transpose(const Node& node, Rewriter& rewriter, const NpuLimits& limits, bool must) {
  const auto& shape = node.input(0)->facts.shape;
  const auto permutation = transpose_permutation(node);
  if (!shape || !permutation || !node.output()->facts.shape) return nullptr;
  const auto whole = shortest_spelling(View::contiguous(*shape).transposed(*permutation), product(*shape));
  if (!whole) return nullptr;
  auto steps = allowed_transposes(*whole, limits.chip.longest_axis,
                                  [&](const Spelling& step) { return limits.broken_by(step).empty(); });
  if (!steps && !must) return nullptr;
  if (!steps) steps = whole->before.size() <= npu_rank ? std::vector{*whole} : block_swaps(*whole);
  LayoutEmitter emitter = emitter_at(node, rewriter);
  Value* x = node.input(0);
  for (const auto& [before, order] : *steps) x = emitter.transpose(emitter.reshape(x, before), order);
  return emitter.reshape(x, *node.output()->facts.shape);
}

void fit_transposes(Rewriter& rewriter, const NpuLimits& limits) {
  edit_each_node(rewriter, fit_transposes_rule, Exactness::Exact, [&](Node& node) {
    const auto misfit = node.is("Transpose") ? limits.misfit_of(node) : std::nullopt;
    // One of integers would fall to the CPU at any size.
    if (!misfit || misfit->effect == Misfit::Effect::Fails || !is_float(node.output()->type())) return false;
    Value* fitted = emit_fitted_transpose(node, rewriter, limits, false);
    return fitted && rewriter.replace(node.output(), fitted);
  });
}

}  // namespace onnxsmith
