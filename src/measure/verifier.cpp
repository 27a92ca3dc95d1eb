#include "measure/verifier.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/packer.h"
#include "measure/runnable.h"

namespace onnxsmith {

static void pack(Packer& packer, Difference& each) { packer(each.output, each.error, each.relative_error, each.fault); }

static void pack(Packer& packer, OutputLoss& loss) {
  packer(loss.output, loss.cosine, loss.relative_error, loss.logits);
}
static void pack(Packer& packer, LayerLoss& loss) { packer(loss.layer, loss.relative_error); }

static void pack(Packer& packer, Verification& result) {
  packer(result.verdict, result.reason, result.runtime_version, result.input_sets, result.worst_set, result.differences,
         result.tolerance, result.chaos, result.warnings, result.provider, result.losses, result.worst_layers);
}

namespace {

using Level = Session::Level;
using Verdict = Verification::Verdict;

// The stage tells who caused a crash.
constexpr std::string_view running_reference = "running the original";
constexpr std::string_view running_candidate = "running the result";

/// How one model in one setting did on all trials.
struct Outcome {
  std::string failure;
  std::vector<Difference> worst;
  std::vector<std::string> worst_on;
  size_t worst_set = 0;

  /// Empty when there is none.
  std::string problem(double tolerance) const {
    if (!failure.empty()) return failure;
    const auto off = std::ranges::find_if(worst, [&](const Difference& each) { return !each.is_within(tolerance); });
    return off == worst.end() ? "" : text("{}, on {}", off->describe(tolerance), worst_on[off - worst.begin()]);
  }

  double largest_error() const {
    return std::ranges::fold_left(
        worst, 0.0, [](double most, const Difference& each) { return std::max(most, each.relative_error); });
  }
};

/// Moves each fp32 number by about one unit in its last place. Whole ones may be masks or counts, and stay.
Feeds nudged(Feeds feeds) {
  for (auto& [name, tensor] : feeds) {
    if (tensor.type() != ElementType::Float) continue;
    std::vector<double> numbers = tensor.doubles();
    for (double& number : numbers) number *= number == std::round(number) ? 1 : 1 + 0x1p-23;
    tensor = Tensor::from_doubles(tensor.type(), tensor.dims(), numbers);
  }
  return feeds;
}

class Verifier {
 public:
  Verifier(Runtime& runtime, const VerificationPlan& plan) : runtime_(runtime), plan_(plan) {}

  Verification run() {
    result_.runtime_version = runtime_.version();
    result_.tolerance = plan_.tolerance;
    plan_.progress(running_reference, 0);
    if (!plan_.expected.empty()) {
      judge_by_expected();
    } else if (run_reference()) {
      judge();
    }
    for (const Trial& trial : trials_) result_.input_sets.push_back(describe(trial.sample));
    return std::move(result_);
  }

 private:
  bool run_reference() {
    try {
      Chain reference(runtime_, plan_.reference, {}, plan_.memory);
      Trials trials = run_trials(plan_.inputs, [&](std::span<const Feeds> feeds) { return reference.run(feeds); });
      reference_has_halves_ = reference.has_halves();
      if (trials.done.empty()) result_.reason = trials.why_none();
      trials_ = std::move(trials.done);
    } catch (const RunError& error) {
      result_.reason = text("ONNX Runtime {} cannot load the original: {}", result_.runtime_version, error.cause());
    }
    if (trials_.size() == 1 && plan_.inputs.given.empty())
      result_.warnings.emplace_back("the original ran on only one set of made-up inputs; give more with --data");
    return !trials_.empty();
  }

  std::vector<Feeds> all_feeds() const {
    std::vector<Feeds> feeds;
    for (const Trial& trial : trials_) feeds.push_back(trial.sample.feeds);
    return feeds;
  }

  Outcome try_model(const Program& model, const Runnable::Setting& setting, double done, bool nudges = false) const {
    plan_.progress(&model == &plan_.candidate ? running_candidate : running_reference, done);
    Outcome outcome;
    std::string stage = "it cannot be loaded";
    try {
      Chain runnable(runtime_, model, setting, plan_.memory);
      // The runtime's optimizations need the whole model.
      if (setting.level == Level::Default && !runnable.runs_whole()) return outcome;
      stage = "it fails to run";
      std::vector<Feeds> feeds = all_feeds();
      if (nudges) std::ranges::transform(feeds, feeds.begin(), nudged);
      const Runs runs = runnable.run(feeds);
      for (size_t set = 0; set < trials_.size(); ++set) {
        const auto& [sample, expected] = trials_[set];
        const auto differences = compare_outputs(expected, runs[set], plan_.precisions);
        const double worst_error = outcome.largest_error();
        outcome.worst_on.resize(std::max(outcome.worst_on.size(), differences.size()), describe(sample));
        if (outcome.worst.empty()) outcome.worst = differences;
        outcome.worst.resize(std::max(outcome.worst.size(), differences.size()));
        for (size_t i = 0; i < differences.size(); ++i) {
          if (!outcome.worst[i].fault.empty() || differences[i].is_within(outcome.worst[i].relative_error)) continue;
          outcome.worst[i] = differences[i];
          outcome.worst_on[i] = describe(sample);
          if (!differences[i].is_within(std::max(result_.tolerance, worst_error))) outcome.worst_set = set;
        }
      }
    } catch (const RunError& error) {
      outcome.failure = text("{}: {}", stage, error.cause());
    }
    return outcome;
  }

  /// The original at the default level, which is only needed to explain a difference.
  const Outcome& optimized_reference() {
    if (!optimized_reference_) optimized_reference_ = try_model(plan_.reference, {Level::Default}, 0.8);
    return *optimized_reference_;
  }

  /// A model that amplifies rounding errors amplifies those of the runtime's own rewrites too.
  void allow_for_noise(const Outcome& outcome) {
    constexpr double margin = 4;
    constexpr double most_growth = 10;
    const double ceiling = most_growth * plan_.tolerance;
    if (!plan_.allows_for_noise || outcome.problem(result_.tolerance).empty() || !outcome.problem(ceiling).empty())
      return;
    // A model without a file cannot be optimized by the runtime. Its fused and its plain form round differently in
    // every layer.
    result_.tolerance = plan_.reference.build
                            ? ceiling
                            : std::clamp(margin * optimized_reference().largest_error(), plan_.tolerance, ceiling);
  }

  /// Made-up inputs may lie far from those that a model was trained on, where it amplifies any rounding. Returns
  /// whether they are so unsuitable that the comparison says nothing.
  bool allow_for_weights(const Outcome& outcome) {
    constexpr double margin = 5;
    constexpr double most_growth = 5;
    if (!plan_.allows_for_weights || outcome.problem(result_.tolerance).empty() || !outcome.problem(INFINITY).empty())
      return false;
    const double unavoidable = try_model(plan_.reference, {.rounds_weights = true}, 0.5).largest_error();
    if (outcome.largest_error() > margin * unavoidable) return false;
    result_.tolerance = std::min(margin * unavoidable, most_growth * plan_.tolerance);
    if (outcome.largest_error() <= result_.tolerance) return false;
    result_.reason = text(
        "on made-up inputs, rounding nothing but its weights moves the original by {:.2g}, so they only show that "
        "nothing overflows; give real ones with --data",
        unavoidable);
    result_.warnings.push_back("the accuracy in fp16 is unknown: " + outcome.problem(plan_.tolerance));
    return true;
  }

  /// As in a vocoder, where a phase is summed over seconds or taken from a number near zero.
  void look_for_chaos(const Outcome& outcome) {
    constexpr double margin = 10;
    if (!outcome.problem(INFINITY).empty()) return;
    const auto explains = [&](double moved) {
      return moved > plan_.tolerance && margin * moved > outcome.largest_error();
    };
    double moved = optimized_reference().largest_error();
    if (!explains(moved)) moved = try_model(plan_.reference, {}, 0.9, true).largest_error();
    if (!explains(moved)) return;
    result_.chaos = moved;
    result_.reason += text("; but rounding alone moves the original by {:.2g}", moved);
  }

  Outcome try_candidate(bool rounds_halves) {
    Runnable::Setting setting{.rounds_halves = rounds_halves};
    if (!plan_.float_weights.empty())
      setting.instrument = [&](Rewriter& rewriter) { return audit_.emplace(plan_.float_weights).instrument(rewriter); };
    return try_model(plan_.candidate, setting, 0.3);
  }

  Outcome try_candidate() {
    Outcome rounded = try_candidate(plan_.rounds_halves);
    if (!plan_.rounds_halves || !reference_has_halves_ || rounded.problem(result_.tolerance).empty()) return rounded;
    // What the original loses in its own 16-bit values is not the candidate's fault.
    const std::string own = try_model(plan_.reference, {.rounds_halves = true}, 0.5).problem(result_.tolerance / 2);
    if (own.empty()) return rounded;
    result_.warnings.push_back(
        "the original itself changes when its 16-bit values are rounded as on a GPU, so the check did not round "
        "them: " +
        own);
    is_gpu_comparable_ = false;
    return try_candidate(false);
  }

  void judge_by_expected() {
    trials_ = plan_.expected;
    const Outcome outcome = try_model(plan_.candidate, {}, 0.5);
    result_.differences = outcome.worst;
    result_.reason = outcome.problem(result_.tolerance);
    conclude();
  }

  void judge() {
    const Outcome plain = try_candidate();
    allow_for_noise(plain);
    if (allow_for_weights(plain)) return;
    result_.differences = plain.worst;
    result_.worst_set = plain.worst_set;
    result_.reason = plain.problem(result_.tolerance);
    if (!result_.reason.empty() && plain.failure.empty()) {
      const std::string unsteady = try_model(plan_.reference, {}, 0.8).problem(result_.tolerance);
      if (!unsteady.empty()) {
        result_.reason = "the original gives other results each time it runs: " + unsteady;
        return;
      }
      look_for_chaos(plain);
    }
    if (result_.reason.empty() && audit_) {
      judge_quantization();
    } else if (result_.reason.empty()) {
      plan_.provider.empty() ? judge_default_level() : judge_on_provider();
    }
    conclude();
  }

  void conclude() {
    result_.verdict = result_.reason.empty() ? Verdict::Same : Verdict::Different;
    if (result_.verdict != Verdict::Same) return;
    if (std::ranges::none_of(trials_, [](const Trial& trial) { return has_numbers(trial.outputs); })) {
      result_.verdict = Verdict::Unchecked;
      result_.reason =
          "every output of the original is empty or NaN, so nothing was compared; give other inputs with --data";
    } else if (result_.tolerance > plan_.tolerance) {
      result_.warnings.push_back(
          text("this model amplifies rounding errors, so the check allowed {:.1e} instead of {:.1e}", result_.tolerance,
               plan_.tolerance));
    }
  }

  void judge_default_level() {
    const Outcome optimized = try_model(plan_.candidate, {Level::Default}, 0.6);
    allow_for_noise(optimized);
    const std::string problem = optimized.problem(result_.tolerance);
    if (problem.empty()) return;
    if (optimized_reference().problem(result_.tolerance).empty()) {
      result_.reason = "at ONNX Runtime's default optimization level, " + problem;
    } else {
      result_.warnings.push_back(
          "at ONNX Runtime's default optimization level the original changes too, by a fault of the runtime or because "
          "the inputs do not suit it (see --data): " +
          problem);
    }
  }

  /// Whether the candidate's own provider can be used here.
  bool has_provider() {
    if (!is_gpu_comparable_ || !runtime_.has_provider(plan_.provider)) return false;
    const std::string cause = why_provider_fails(runtime_, plan_.provider);
    if (!cause.empty())
      result_.warnings.push_back(
          text("the runtime's {} does not start, so the check ran on the CPU only: {}", plan_.provider, cause));
    if (cause.empty()) result_.provider = plan_.provider;
    return cause.empty();
  }

  void judge_quantization() {
    constexpr size_t most_named = 5;
    result_.worst_layers = audit_->layers();
    result_.worst_layers.resize(std::min(result_.worst_layers.size(), most_named));
    result_.reason = audit_->fault();
    if (!result_.reason.empty()) return;
    plan_.progress(running_candidate, 0.7);
    LossMeter meter(plan_.logit_outputs);
    try {
      Chain shipped(runtime_, plan_.candidate,
                    {Level::Default, plan_.rounds_halves && is_gpu_comparable_, has_provider() ? plan_.provider : ""},
                    plan_.memory);
      const Runs runs = shipped.run(all_feeds());
      for (size_t set = 0; set < trials_.size(); ++set) meter.add(trials_[set].outputs, runs[set]);
    } catch (const RunError& error) {
      result_.reason = "it fails as it ships: " + error.cause();
    }
    result_.losses = meter.losses();
    for (const OutputLoss& loss : result_.losses) {
      if (std::isinf(loss.relative_error)) result_.reason = text("output '{}' holds NaN or infinity", loss.output);
    }
  }

  void judge_on_provider() {
    // GPUs multiply fp32 matrices with the ten bits of fp16.
    constexpr double gpu_tolerance = 1e-2;
    if (!has_provider()) return;
    const Outcome outcome = try_model(plan_.candidate, {.level = Level::Default, .provider = plan_.provider}, 0.6);
    const std::string problem = outcome.problem(std::max(result_.tolerance, gpu_tolerance));
    if (!problem.empty()) result_.reason = text("on {}, {}", plan_.provider, problem);
  }

  Runtime& runtime_;
  const VerificationPlan& plan_;
  Verification result_;
  std::vector<Trial> trials_;
  bool reference_has_halves_ = false;
  bool is_gpu_comparable_ = true;
  std::optional<QuantizationAudit> audit_;
  std::optional<Outcome> optimized_reference_;
};

}  // namespace

Verification verify(Runtime& runtime, VerificationPlan plan) {
  Verification result{.runtime_version = runtime.version(), .tolerance = plan.tolerance};
  // A GPU's driver maps far more than it uses.
  const MemoryLimit enforced = runtime.has_provider(plan.provider) ? MemoryLimit{} : plan.memory;
  const Progress progress = plan.progress;
  const auto work = [&](const Progress& report) {
    plan.progress = report;
    Verification found = Verifier(runtime, plan).run();
    return Packer()(found).bytes();
  };
  const Ending ending = run_in_sandbox(work, enforced, progress);
  if (ending.answer) {
    Packer{*ending.answer}(result);
  } else if (ending.ran_out_of_memory) {
    result.reason = out_of_memory_reason(plan.memory);
  } else if (ending.stage == running_candidate) {
    result.verdict = Verdict::Different;
    result.reason = text("it crashes ONNX Runtime {} ({})", result.runtime_version, ending.crash);
  } else if (plan.inputs.given.empty() && plan.inputs.first_attempt == 0) {
    plan.inputs.first_attempt = 1;
    return verify(runtime, plan);
  } else {
    result.reason = text("the original crashes ONNX Runtime {} ({})", result.runtime_version, ending.crash);
  }
  return result;
}

}  // namespace onnxsmith
