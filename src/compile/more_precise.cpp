#include "compile/more_precise.h"

#include <algorithm>
#include <cmath>

namespace onnxsmith {
namespace {

using Cause = Verdict::Cause;

/// Moves the matrices with the largest effects one step up, until the others are likely to stay within the limit.
bool raise_worst_matrices(OptimizeOptions& options, const OptimizeResult& failed) {
  constexpr int most_attempts = 6;
  const auto& effects = failed.verification.layer_effects;
  if (effects.empty() || ++options.raising_attempts > most_attempts) return false;
  double total = 0;
  for (const OutputLoss& loss : failed.verification.losses) total = std::max(total, options.loss_limit.excess(loss));
  double left = std::ranges::fold_left(effects, 0.0, [](double sum, const auto& each) { return sum + each.excess; });
  // Other inputs will lose somewhat more, and errors may grow together by more than their sum.
  const double aim = std::ldexp(total > 0 ? std::min(1.0, left / total) : 1, -options.raising_attempts);

  const auto& steps = failed.quantization->next_steps;
  auto& raised = options.transform.quantize->raised;
  for (const auto& [matrix, excess] : effects) {
    raised[matrix] = steps.at(matrix);
    if (!std::isfinite(excess)) continue;
    left -= excess;
    if (left <= aim) break;
  }
  // With everything in floats, the job would not be done.
  return std::ranges::any_of(steps, [&](const auto& each) {
    return !raised.contains(each.first) || raised.at(each.first) != QuantizeOptions::Raised::ToFloats;
  });
}

/// Errors that are harmless one by one may add up, which only the check shows.
bool keep_more_in_fp32(OptimizeOptions& options, const OptimizeResult& failed) {
  using enum Fp16Options::Caution;
  auto& caution = options.transform.half.caution;
  if (!failed.half || !failed.half->is_measured || caution == WeightsOnly) return false;
  caution = caution == Measured ? Strict : WeightsOnly;
  return true;
}

}  // namespace

std::optional<OptimizeOptions> more_precise(const OptimizeOptions& options, const OptimizeResult& failed) {
  const Verification& check = failed.verification;
  const Verdict verdict = check.verdict();
  if (!verdict.differs() || verdict.cause == Cause::Target) return std::nullopt;
  OptimizeOptions next = options;
  const bool has_more = verdict.cause == Cause::Loss && !check.layer_effects.empty()
                            ? raise_worst_matrices(next, failed)
                            : keep_more_in_fp32(next, failed);
  return has_more ? std::optional(std::move(next)) : std::nullopt;
}

}  // namespace onnxsmith
