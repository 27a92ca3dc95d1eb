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
    if (ranking.to_raise.empty()) break;

    const size_t pass = checkpoint->first;
    auto next = std::make_unique<Compilation>(checkpoint->second);
    next->state.raised = failed->state.raised;
    if (!first.plan.passes[pass]->approximation->raise(*next, *failed, ranking.to_raise)) break;
    ++search.attempts;
    run_stages(*next, pass, checkpoints);
    latest = std::move(next);
    OptimizeResult& result = latest->state.result;
    search.least_excess = observed_excess(*latest);
    if (!result.is_written) continue;
    result.budget = search;
    result.warnings.emplace_back(text("the worst layers stay more precise, since otherwise {}",
                                      first.state.result.verification.verdict().reason));
    return std::move(result);
  }
  OptimizeResult result = first.state.result;
  result.budget = search;
  return result;
}

}  // namespace onnxsmith
