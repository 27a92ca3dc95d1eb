#include "verify/quantization_check.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "verify/layer_effects.h"
#include "verify/leniencies.h"

namespace onnxsmith {
namespace {

using enum Verdict::Cause;

std::vector<OutputLoss> losses_in(const Check& check, const Runs& runs) {
  LossMeter meter(check.plan.logit_outputs, check.plan.lone_labels);
  for (size_t set = 0; set < runs.size(); ++set) meter.add(check.wanted()[set], runs[set]);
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

/// Each layer's share in the loss of the `failing` outputs. `least_losses` are those with floats in all layers.
std::vector<LayerEffect> rank_layers(Check& check, const std::set<std::string>& failing,
                                     const std::vector<OutputLoss>& least_losses, bool rounds_to_16_bits) {
  const auto excess_of = [&](const std::vector<OutputLoss>& losses) {
    double most = 0;
    for (const OutputLoss& loss : losses)
      most = std::max(most, failing.contains(loss.output) ? check.plan.loss_limit.excess(loss) : 0);
    return most;
  };
  // No choice of layers can do better than floats in all of them.
  if (failing.empty() || excess_of(least_losses) > 1) return {};
  const auto measure = [&](const std::set<std::string>& quantized) {
    Runnable::Setting setting{.rounds_to_16_bits = rounds_to_16_bits};
    setting.instrument = [&](Rewriter& rewriter) {
      put_floats_back(rewriter, check.plan.float_weights, quantized);
      return Watch{};
    };
    return excess_of(losses_in(check, check.run(check.plan.candidate, setting, 0.9).runs));
  };
  return find_layer_effects(check.audit->own_errors(), excess_of(check.result.losses), measure);
}

}  // namespace

void judge_quantization(Check& check, const Runs& with_floats) {
  constexpr size_t most_named = 5;
  const VerificationPlan& plan = check.plan;
  const QuantizationAudit& audit = *check.audit;
  Verification& result = check.result;
  const std::vector<OutputLoss> least_losses = losses_in(check, with_floats);
  result.worst_layers = audit.layers();
  result.worst_layers.resize(std::min(result.worst_layers.size(), most_named));
  if (const std::string fault = audit.fault(); !fault.empty()) return result.whole.worsen({Mismatch, fault});
  const bool rounds = plan.rounds_to_16_bits && !check.unrounded;
  const bool is_on_provider = check.starts_provider();
  const Outcome shipped = check.run_in_use(
      {is_on_provider ? Session::Level::Default : plan.level_in_use(), rounds, is_on_provider ? plan.provider : ""},
      "as it ships, ");
  if (!shipped.failure.empty()) return;
  if (const std::string layer = audit.unreached(); !layer.empty())
    result.whole.worsen(
        {NothingToCompare,
         text("no input reaches the layer '{}', so its loss is unknown; give some that do with --data", layer)});
  result.losses = losses_in(check, shipped.runs);
  if (const auto [reason, ruined] = audit.ruined_by_activations(); !ruined.empty()) {
    result.layer_effects = ruined;
    return result.whole.worsen({Loss, reason});
  }
  result.layer_effects = rank_layers(check, judge_losses(check), least_losses, rounds);
}

}  // namespace onnxsmith
