#include "verify/quantization_check.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "verify/leniencies.h"

namespace onnxsmith {
namespace {

using enum Verdict::Cause;

std::vector<OutputLoss> losses_in(const Check& check, const Runs& runs) {
  LossMeter meter(check.plan.logit_outputs, check.plan.lone_labels);
  const Runs wanted = check.without_padding(check.wanted());
  const Runs got = check.without_padding(runs);
  for (size_t set = 0; set < got.size(); ++set) meter.add(wanted[set], got[set]);
  return meter.losses();
}

/// Returns the outputs that lose too much.
std::set<std::string> judge_losses(Check& check) {
  const LossLimit& limit = check.plan.loss_limit;
  std::set<std::string> failing;
  for (CheckedOutput& output : check.result.outputs) {
    const auto loss = std::ranges::find(check.result.losses, output.difference.output, &OutputLoss::output);
    if (loss == check.result.losses.end() || limit.excess(*loss) <= 1) continue;
    const Verdict before = std::exchange(output.verdict, {Loss, limit.describe(*loss)});
    excuse_loss_by_parts(check, output, *loss, before);
    if (!output.is_judged_by_parts) failing.insert(loss->output);
  }
  return failing;
}

}  // namespace

void judge_quantization(Check& check, const Runs& with_floats) {
  constexpr size_t most_named = 5;
  const VerificationPlan& plan = check.plan;
  const QuantizationAudit& audit = *check.audit;
  Verification& result = check.result;
  result.worst_layers = audit.layers();
  result.worst_layers.resize(std::min(result.worst_layers.size(), most_named));
  if (const std::string fault = audit.fault(); !fault.empty()) return result.whole.worsen({Mismatch, fault});
  const bool rounds = plan.rounds_to_16_bits && !check.unrounded;
  const bool is_on_provider = check.starts_provider();
  const Outcome shipped = check.run_in_use(
      {is_on_provider ? Session::Level::Default : plan.level_in_use(), rounds, is_on_provider ? plan.provider : ""},
      "with its quantized weights, ");
  if (!shipped.failure.empty()) return;
  if (const std::string layer = audit.unreached(); !layer.empty())
    result.whole.worsen({NothingToCompare, text("the layer '{}' ran on none of the inputs, so its quantization error "
                                                "is unknown; give inputs that reach it with --data",
                                                layer)});
  result.losses = losses_in(check, shipped.runs);
  if (const auto [reason, ruined] = audit.ruined_by_activations(); !ruined.empty()) {
    result.suspects = ruined;
    return result.whole.worsen({Loss, reason});
  }
  const std::set<std::string> failing = judge_losses(check);
  // No choice of layers can do better than floats in all of them.
  const auto is_hopeless = [&](const OutputLoss& loss) {
    return failing.contains(loss.output) && plan.loss_limit.excess(loss) > 1;
  };
  if (!failing.empty() && std::ranges::none_of(losses_in(check, with_floats), is_hopeless))
    result.suspects = audit.own_errors();
}

}  // namespace onnxsmith
