#include "compile/error_budget.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "compile/layer_ranking.h"

namespace onnxsmith {

OptimizeResult meet_error_budget(const Compilation& first, Checkpoints& checkpoints) {
  constexpr int most_attempts = 6;
  BudgetSearch search;
  std::unique_ptr<Compilation> latest;
  // An aim that is missed is no reason to fail.
  std::optional<OptimizeResult> first_failure;
  if (!first.state.aims_high) first_failure = first.state.result;
  for (const Compilation* failed = &first; search.attempts < most_attempts; failed = latest.get()) {
    const Verdict::Cause cause = failed->state.result.verification.verdict().cause;
    if (cause < Verdict::Cause::Loss || cause > Verdict::Cause::Mismatch) break;
    // Other inputs will lose somewhat more, so each attempt aims lower.
    const double aim = std::ldexp(1.0, -(search.attempts + 1));
    Ranking ranking;
    // The later pass loses more.
    const auto checkpoint = std::ranges::find_if(checkpoints | std::views::reverse, [&](const auto& each) {
      ranking = rank_layers(*first.plan.passes[each.first]->approximation, each.second, *failed, aim);
      return !ranking.layers.empty();
    });
    if (search.effects.empty()) search.effects = ranking.layers;
    if (failed == &first) search.least_excess = ranking.least_excess;
    constexpr int most_for_aim = 1;
    const bool drops_aim = failed->state.aims_high && cause == Verdict::Cause::Loss &&
                           (ranking.to_raise.empty() || search.attempts >= most_for_aim);
    if (ranking.to_raise.empty() && !drops_aim) break;

    const auto& [pass, before] = ranking.layers.empty() ? *checkpoints.rbegin() : *checkpoint;
    const auto resume = [&](const Words& layers) {
      auto next = std::make_unique<Compilation>(before);
      next->state.raised = failed->state.raised;
      next->state.aims_high = failed->state.aims_high && !drops_aim;
      return first.plan.passes[pass]->approximation->raise(*next, *failed, layers) ? std::move(next) : nullptr;
    };
    auto next = resume(ranking.to_raise.empty() ? ranking.worth_raising : ranking.to_raise);
    if (!next && failed->state.aims_high) {
      next = resume({});
      if (next) next->state.aims_high = false;
    }
    if (!next) break;
    ++search.attempts;
    run_stages(*next, pass, checkpoints);
    latest = std::move(next);
    OptimizeResult& result = latest->state.result;
    search.least_excess = observed_excess(*latest);
    if (!result.is_written && !latest->state.aims_high && !first_failure) first_failure = result;
    if (!result.is_written) continue;
    result.budget = search;
    const Compilation::State::Raised& raised = latest->state.raised;
    if (!raised.matrices.empty() || !raised.to_fp32.empty())
      result.warnings.emplace_back(text("the worst layers stay more precise, since otherwise {}",
                                        first.state.result.verification.verdict().reason));
    const auto is_unusual = [&](const OutputLoss& loss) { return first.loss_limit().excess(loss) > 1; };
    const auto unusual = std::ranges::find_if(result.verification.losses, is_unusual);
    if (first.state.aims_high && unusual != result.verification.losses.end())
      result.warnings.emplace_back(
          text("output '{}' loses more than is usual for int8; --max-error sets a bound at the cost of speed",
               unusual->output));
    return std::move(result);
  }
  OptimizeResult result = first_failure.value_or(first.state.result);
  result.budget = search;
  return result;
}

}  // namespace onnxsmith
