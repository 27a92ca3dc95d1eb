#include "verify/check.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/packer.h"
#include "verify/masked_rows.h"
#include "verify/selections.h"

namespace onnxsmith {
namespace {

using Level = Session::Level;
using enum Verdict::Cause;

/// Moves each fp32 number by a share of itself. Whole ones may be masks or counts, and stay.
Feeds perturbed(Feeds feeds, double share) {
  for (auto& [name, tensor] : feeds) {
    if (tensor.type() != ElementType::Float) continue;
    std::vector<double> numbers = tensor.doubles();
    for (double& number : numbers) number *= number == std::round(number) ? 1 : 1 + share;
    tensor = Tensor::from_doubles(tensor.type(), tensor.dims(), numbers);
  }
  return feeds;
}

/// Puts zeros at the positions that nobody reads.
Runs without_unread(Runs runs, std::span<const Feeds> feeds, const std::vector<UnreadPadding>& unread) {
  for (auto&& [outputs, inputs] : std::views::zip(runs, feeds)) {
    for (const auto& [name, mask_name, mark] : unread) {
      const auto output = std::ranges::find(outputs, name, &Output::name);
      if (output == outputs.end() || output->tensors.size() != 1 || !inputs.contains(mask_name)) continue;
      Tensor& tensor = output->tensors[0];
      const Tensor& mask = inputs.at(mask_name);
      if (!is_numeric(tensor.type()) || tensor.rank() < 2 || tensor.count() == 0 || mask.rank() != 2 ||
          mask.count() == 0 || mask.dims()[1] != tensor.dims()[1])
        continue;
      const std::vector<double> marks = mask.doubles();
      std::vector<double> numbers = tensor.doubles();
      const int64_t tokens = tensor.dims()[0] * tensor.dims()[1];
      const int64_t width = tensor.count() / tokens;
      for (int64_t token = 0; token < tokens; ++token) {
        if (marks[token % mask.count()] == static_cast<double>(mark)) std::fill_n(&numbers[token * width], width, 0);
      }
      tensor = Tensor::from_doubles(tensor.type(), tensor.dims(), numbers);
    }
  }
  return runs;
}

}  // namespace

const Outcome::Worst* Outcome::of(const std::string& output) const {
  const auto found = std::ranges::lower_bound(worst, output, {}, &Difference::output);
  return found == worst.end() || found->output != output ? nullptr : &*found;
}

Outcome compare_runs(const Runs& wanted, Runs got, Precisions precisions) {
  // Rounding may change a decision, but it makes no NaN.
  const auto gravity = [](const Difference& each) {
    return std::tuple(!each.fault.empty() && !each.is_decision, !each.fault.empty(), each.relative_error);
  };
  std::map<std::string, Outcome::Worst> by_name;
  for (size_t trial = 0; trial < wanted.size(); ++trial) {
    // It could not lower a threshold as the original did.
    if (got[trial].empty() && has_lowered_thresholds(wanted[trial])) continue;
    for (const Difference& each : compare_outputs(wanted[trial], got[trial], precisions)) {
      const auto [known, is_new] = by_name.try_emplace(each.output);
      if (is_new || gravity(each) > gravity(known->second)) known->second = {each, trial};
    }
  }
  Outcome outcome{.runs = std::move(got)};
  for (auto& [name, worst] : by_name) outcome.worst.push_back(std::move(worst));
  return outcome;
}

Check::Check(Runtime& runtime, const VerificationPlan& planned, const SaveInterim& save)
    : plan(planned),
      result{.whole = Verdict::same(), .runtime_version = runtime.version(), .tolerance = plan.tolerance},
      runtime_(runtime),
      save_(save) {
  plan.progress("running the original", 0);
  for (const auto& [sample, outputs] : plan.expected.empty() ? run_reference() : plan.expected) {
    places_.push_back(feeds_.size());
    feeds_.push_back(sample.feeds);
    wanted_.push_back(outputs);
    result.input_sets.push_back(describe(sample) +
                                (has_lowered_thresholds(outputs) ? ", with thresholds lowered" : ""));
  }
}

std::vector<Trial> Check::run_reference() try {
  Chain reference(runtime_, plan.reference, {.is_steered = true}, plan.memory);
  Trials trials = lead_trials(plan.inputs, [&](std::span<const Feeds> feeds, const Steering& steer) {
    return without_unread(reference.run(feeds, steer), feeds, plan.unread);
  });
  reference_has_16_bit_floats = reference.has_16_bit_floats();
  if (trials.done.empty()) result.whole = {OriginalFails, trials.why_none()};
  if (trials.done.size() == 1 && plan.inputs.given.empty())
    result.warnings.emplace_back("the original ran on only one set of synthetic inputs; give more with --data");
  return std::move(trials.done);
} catch (const RunError& error) {
  result.whole = {OriginalFails,
                  text("ONNX Runtime {} cannot load the original: {}", result.runtime_version, error.cause())};
  return {};
}

Outcome Check::run(const Program& model, Runnable::Setting setting, double done, double perturbation) {
  setting.is_steered = setting.is_steered && has_selections(wanted_);
  bool is_candidate = &model == &plan.candidate;
  save_(Packer()(is_candidate, result).bytes());
  plan.progress(is_candidate ? "running the result" : "running the original", done);
  std::string stage = "it cannot be loaded";
  try {
    Chain runnable(runtime_, model, setting, plan.memory);
    stage = "it fails to run";
    std::vector<Feeds> feeds = feeds_;
    for (Feeds& each : feeds) each = perturbation > 0 ? perturbed(each, perturbation) : each;
    // As for an output, the runtime's own optimizations may take ten times the tolerance of exact rewrites.
    double ties = plan.allows_for_noise ? std::clamp(1e-3, plan.tolerance, 10 * plan.tolerance) : plan.tolerance;
    if (is_candidate && !plan.float_sources.empty() && !setting.instrument) ties = ties_within(plan.loss_limit);
    Runs runs = setting.is_steered ? follow(wanted_, feeds, std::bind_front(&Chain::run, &runnable), ties)
                                   : runnable.run(feeds);
    if (!setting.provider.empty()) result.fallbacks = runnable.fallbacks();
    if (is_candidate) changed_picks = std::max(changed_picks, onnxsmith::changed_picks(runs));
    for (size_t set = 0; set < runs.size() && !setting.is_steered; ++set) {
      if (has_lowered_thresholds(wanted_[set])) runs[set].clear();
    }
    return compare_runs(wanted_, without_unread(std::move(runs), feeds, plan.unread), plan.precisions);
  } catch (const RunError& error) {
    return {text("{}: {}", stage, error.cause()), error.mixes_up_buffers()};
  }
}

Outcome Check::run_plain(bool rounds_to_16_bits) {
  Runnable::Setting setting{.rounds_to_16_bits = rounds_to_16_bits, .is_steered = true};
  if (!plan.float_sources.empty())
    setting.instrument = [&](Rewriter& rewriter) { return audit.emplace(plan.float_sources).instrument(rewriter); };
  return run(plan.candidate, setting, 0.3);
}

Outcome Check::run_in_use(Runnable::Setting setting, std::string_view where) {
  Outcome outcome = run_unsteered(setting, where);
  const auto is_within = [&](const Difference& each) { return each.is_within(plan.tolerance); };
  if (!outcome.failure.empty() || !has_selections(wanted_) || !setting.provider.empty() ||
      (!audit && std::ranges::all_of(outcome.worst, is_within) &&
       std::ranges::none_of(wanted_, has_lowered_thresholds)))
    return outcome;
  setting.is_steered = true;
  outcome = run(plan.candidate, setting, 0.7);
  if (!outcome.failure.empty()) result.whole.worsen({Mismatch, text("{}{}", where, outcome.failure)});
  return outcome;
}

Outcome Check::run_unsteered(const Runnable::Setting& setting, std::string_view where) {
  Outcome outcome = run(plan.candidate, setting, 0.6);
  if (outcome.failure.empty()) return outcome;
  // The CPU provider widens fp16 inputs into buffers that it shares by the names of their axes. The first synthetic
  // set gives each name one size.
  const bool shares_by_name = plan.rounds_to_16_bits && plan.inputs.given.empty() && outcome.mixes_up_buffers;
  if (drop_sets_that_fail_in_use(shares_by_name)) outcome = run(plan.candidate, setting, 0.6);
  if (outcome.failure.empty()) return outcome;
  const bool is_its_own = probe(Probe::Optimized).failure.empty();
  result.whole.worsen({is_its_own ? Mismatch : OriginalFails,
                       text("{}{}{}", where, outcome.failure, is_its_own ? "" : "; so does the original")});
  return outcome;
}

Runs Check::without_padding(Runs runs) const {
  const InputSpec* mask = plan.inputs.provenance.is_text() ? mask_input(plan.inputs.profile) : nullptr;
  std::vector<UnreadPadding> padded;
  for (const Output& output : mask ? wanted_.at(0) : std::vector<Output>{}) {
    if (output.tensors.size() == 1 && output.tensors[0].rank() == 3) padded.push_back({output.name, mask->name, 0});
  }
  return without_unread(std::move(runs), feeds_, padded);
}

bool Check::starts_provider() {
  if (unrounded || !runtime_.has_provider(plan.provider)) return false;
  const ProviderState& state = runtime_.try_provider(plan.provider);
  if (!state.failure.empty()) {
    result.warnings.push_back(
        text("the runtime's {} does not start, so the check ran on the CPU only: {}", plan.provider, state.failure));
    return false;
  }
  const auto is_text = [](const auto& feed) { return feed.second.type() == ElementType::String; };
  if (plan.provider.starts_with("OpenVINO") && std::ranges::any_of(feeds_ | std::views::join, is_text)) {
    result.warnings.emplace_back("onnxsmith cannot feed strings to OpenVINO, so the check ran in ONNX Runtime only");
    return false;
  }
  if (state.computes) {
    result.provider = plan.provider;
    return true;
  }
  result.warnings.push_back(text(
      "the runtime's {} cannot even add, so it only placed the nodes, and the numbers are the CPU's", plan.provider));
  const std::string failure = run(plan.candidate, {.level = Level::Default, .provider = plan.provider}, 0.6).failure;
  if (!failure.empty()) result.warnings.push_back(text("on {}, {}", plan.provider, failure));
  return false;
}

const Outcome& Check::probe(Probe how) {
  if (const auto known = probes_.find(how); known != probes_.end()) return known->second;
  const Runnable::Setting setting{.level = how == Probe::Optimized ? plan.level_in_use() : Level::Unoptimized,
                                  .rounds_to_16_bits = how == Probe::RoundedTo16Bits,
                                  .rounds_weights = how == Probe::RoundedWeights,
                                  .instrument = how == Probe::JitteredScores ? jitter_scores : nullptr,
                                  .is_steered = true};
  // About one unit in the last place of fp32, or of fp16.
  const double perturbation = how == Probe::Perturbed ? 0x1p-23 : (how == Probe::RoundedInputs ? 0x1p-11 : 0);
  Outcome outcome = run(plan.reference, setting, 0.8, perturbation);
  if (how != Probe::Optimized && how != Probe::JitteredScores) outcome.runs.clear();
  return probes_[how] = std::move(outcome);
}

bool Check::keep_first_set() {
  if (feeds_.size() < 2) return false;
  feeds_.resize(1);
  wanted_.resize(1);
  result.input_sets.resize(1);
  return true;
}

bool Check::drop_sets_that_fail_in_use(bool keeps_only_first) {
  const auto feeds = std::exchange(feeds_, {});
  const Runs wanted = std::exchange(wanted_, {});
  std::vector<size_t> kept;
  for (size_t set = 0; set < (keeps_only_first ? 1 : feeds.size()); ++set) {
    std::tie(feeds_, wanted_) = std::pair(std::vector{feeds[set]}, Runs{wanted[set]});
    if (run(plan.reference, {plan.level_in_use()}, 0.8).failure.empty()) kept.push_back(set);
  }
  std::tie(feeds_, wanted_) = std::pair(feeds, wanted);
  if (kept.empty() || kept.size() == feeds.size()) return false;
  const auto keep = [&]<class List>(List& list) {
    list = kept | std::views::transform([&](size_t set) { return list[set]; }) | std::ranges::to<List>();
  };
  keep(feeds_);
  keep(wanted_);
  keep(places_);
  probes_.clear();
  return true;
}

}  // namespace onnxsmith
