#include "assess/assessment.h"

#include "base/error.h"

namespace onnxsmith {

std::string QualityBudget::why_missed(const Assessment& assessment) const {
  if (empty()) return "";
  if (!assessment.quality && assessment.why_no_quality.empty())
    refuse("a budget for quality needs real inputs; give them with --data");
  if (!assessment.quality) return "its quality could not be measured: " + assessment.why_no_quality;
  const Quality& quality = *assessment.quality;
  if (max_divergence && !quality.all.divergence)
    refuse("--max-kl is for a model that gives classes or tokens; use --min-agreement");
  if (max_word_errors && quality.task != Quality::Task::Words)
    refuse("--max-wer is for a model that gives transcripts; use --min-agreement");
  // 95 of 100 meet 0.95 however either is rounded.
  constexpr double slack = 1e-9;
  for (const auto& [figures, where] :
       {std::pair(std::optional(quality.all), ""), {quality.unseen, " on the inputs that calibration did not see"}}) {
    if (!figures) continue;
    // Each comparison fails for NaN.
    if (max_word_errors && !(1 - figures->agreement <= *max_word_errors + slack))
      return text("its word error rate is {:.3g}{}, and {} is allowed", 1 - figures->agreement, where,
                  *max_word_errors);
    if (min_agreement && !(figures->agreement + slack >= *min_agreement))
      return text("its agreement is {:.4g}{}, and {} is needed", figures->agreement, where, *min_agreement);
    if (max_divergence && !(figures->divergence.value_or(0) <= *max_divergence))
      return text("its KL divergence is {:.3g}{}, and {} is allowed", *figures->divergence, where, *max_divergence);
  }
  return "";
}

}  // namespace onnxsmith
