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

/// A provider that miscomputes the quantized file would pass for quantization error. Empty unless the CPU loses far
/// less.
std::string provider_fault(Check& check, bool rounds_to_16_bits) {
  // Two runtimes round some numbers the other way, which moves the error by chance: by more, the fewer there are.
  constexpr double slack = 0.02;
  const auto factor = [](const OutputLoss& loss) { return loss.count >= 64 ? 2 : 8; };
  const std::vector<OutputLoss>& there = check.result.losses;
  if (std::ranges::all_of(there, [](const OutputLoss& loss) { return loss.relative_error <= slack; })) return {};
  const Outcome on_cpu = check.run(check.plan.candidate, {check.plan.level_in_use(), rounds_to_16_bits}, 0.8);
  for (const OutputLoss& own : losses_in(check, on_cpu.runs)) {
    const auto loss = std::ranges::find(there, own.output, &OutputLoss::output);
    if (loss != there.end() && loss->relative_error > factor(own) * own.relative_error + slack)
      return text("{} computes it wrongly: '{}' has a relative error of {:.2g} there, and of {:.2g} on the CPU",
                  check.plan.provider, own.output, loss->relative_error, own.relative_error);
  }
  return {};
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
  if (is_on_provider && !plan.provider_approximates) {
    if (const std::string fault = provider_fault(check, rounds); !fault.empty())
      return result.whole.worsen({Mismatch, fault});
  }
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
