#include "assess/assessment.h"

#include "base/error.h"

namespace onnxsmith {
namespace {

/// A cosine above its floor does not rule this out. Small language models do lose nearly half of their first choices in
/// int4, and tensors may be noise, which has no clear answers.
std::string why_ruined(const Quality& quality) {
  constexpr double lowest = 0.5;
  constexpr int64_t fewest = 16;
  const bool is_telling = !quality.kind.empty() && !quality.is_built_in && quality.all.trials >= fewest &&
                          quality.task != Quality::Task::NextTokens && quality.task != Quality::Task::Outputs;
  if (!is_telling || quality.bounded_agreement >= lowest) return "";
  return text(
      "only {:.0f}% of its answers are the original's.\n--precision auto finds what keeps more, and --min-agreement 0 "
      "accepts this",
      100 * quality.bounded_agreement);
}

}  // namespace

std::string QualityBudget::why_missed(const Assessment& assessment) const {
  if (empty()) return has_floor && assessment.quality ? why_ruined(*assessment.quality) : "";
  if (!assessment.quality && assessment.why_no_quality.empty())
    refuse("a budget for quality needs real inputs; give them with --data");
  if (!assessment.quality) return "its quality could not be measured: " + assessment.why_no_quality;
  const Quality& quality = *assessment.quality;
  if (max_divergence && !quality.all.divergence)
    refuse("--max-kl is for a model that gives classes or tokens; use --min-agreement");
  if (max_word_errors && quality.task != Quality::Task::Words)
    refuse("--max-wer is for a model that gives transcripts; use --min-agreement");
  if (quality.lacks_inputs)
    refuse("a budget for quality needs more inputs: 20 to find neighbours among, or two passages of a query to rank");
  if (quality.task != Quality::Task::Outputs && quality.all.trials == 0)
    refuse("a budget for quality needs inputs in which the original finds something, such as words or objects");
  // 95 of 100 meet 0.95 however either is rounded.
  constexpr double slack = 1e-9;
  for (const auto& [figures, where] :
       {std::pair(std::optional(quality.all), ""), {quality.unseen, " on the inputs that calibration did not see"}}) {
    if (!figures) continue;
    // Each comparison fails for NaN.
    if (max_word_errors && !(1 - figures->agreement <= *max_word_errors + slack))
      return text("its word error rate is {:.3g}{}, and {} is allowed", 1 - figures->agreement, where,
                  *max_word_errors);
    if (min_agreement && !(std::max(figures->agreement, 0.0) + slack >= *min_agreement))
      return text("its agreement is {:.4g}{}, and {} is needed", figures->agreement, where, *min_agreement);
    if (max_divergence && !(figures->divergence.value_or(0) <= *max_divergence))
      return text("its KL divergence is {:.3g}{}, and {} is allowed", *figures->divergence, where, *max_divergence);
  }
  return "";
}

}  // namespace onnxsmith
