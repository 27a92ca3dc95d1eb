#include "measure/verifier.h"

#include <algorithm>

#include "base/error.h"

namespace onnxsmith {
namespace {

using Level = Session::Level;
using Verdict = Verification::Verdict;

/// ONNX Runtime's messages name the file and its own source lines before the cause.
std::string cause_of(const RunError& error) {
  constexpr size_t longest = 400;
  std::string message = error.what();
  if (const size_t end = message.find(" failed:"); message.starts_with("Load model from") && end != std::string::npos) {
    message.erase(0, end + 8);
  }
  std::ranges::replace(message, '\n', ' ');
  // "/path/file.cc:12 signature(...) condition was false. cause" is reduced to the cause.
  if (const size_t line = std::min(message.find(".cc:"), message.find(".h:")); line != std::string::npos) {
    const size_t start = message.rfind(' ', line) + 1;
    const size_t condition = message.find("was false.", line);
    const size_t signature = message.rfind(") ");
    const size_t end =
        condition != std::string::npos
            ? condition + 10
            : (signature != std::string::npos && signature > line && message[start] == '/' ? signature + 1
                                                                                           : message.find(' ', line));
    message.erase(start, end - start);
  }
  message = trim(message);
  return message.size() > longest
             ? message.substr(0, longest / 2) + " ... " + message.substr(message.size() - longest / 2)
             : message;
}

struct Trial {
  Sample sample;
  std::vector<Output> expected;
};

/// How one model at one level did on all trials.
struct Outcome {
  std::string failure;
  std::vector<Difference> worst;
  std::vector<std::string> worst_on;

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

class Verifier {
 public:
  Verifier(Engine& engine, const VerificationPlan& plan) : engine_(engine), plan_(plan) {}

  Verification run() {
    result_.runtime_version = engine_.version();
    result_.tolerance = plan_.tolerance;
    plan_.progress(running_reference, 0);
    if (run_reference()) judge();
    return std::move(result_);
  }

 private:
  bool run_reference() {
    try {
      const Session session(engine_, plan_.reference, Level::Unoptimized);
      for (const Sample& sample : plan_.given) run_given(session, sample);
      for (int set = 0; plan_.given.empty() && set < plan_.made_up_sets; ++set) run_made_up(session, set);
    } catch (const RunError& error) {
      result_.reason = text("ONNX Runtime {} cannot load the original: {}", result_.runtime_version, cause_of(error));
      return false;
    }
    for (const Trial& trial : trials_) result_.input_sets.push_back(describe(trial.sample));
    if (trials_.empty())
      result_.reason =
          text("the original runs on no made-up inputs; give real ones with --data ({})", first_rejection_);
    if (!trials_.empty() && plan_.given.empty() && std::ssize(trials_) < 2) {
      result_.warnings.emplace_back("the original ran on only one set of made-up inputs; give more with --data");
    }
    return !trials_.empty();
  }

  void run_given(const Session& session, const Sample& sample) {
    try {
      trials_.push_back({sample, session.run(sample.feeds)});
    } catch (const RunError& error) {
      throw FileError(sample.origin, "the original model rejects these inputs: " + cause_of(error));
    }
  }

  void run_made_up(const Session& session, int set) {
    for (SampleRecipe recipe{set, plan_.first_attempt}; recipe.attempt < SampleRecipe::attempts; ++recipe.attempt) {
      try {
        const auto run_recipe = [&] {
          Sample sample = make_sample(plan_.profile, recipe);
          auto expected = session.run(sample.feeds);
          trials_.push_back({std::move(sample), std::move(expected)});
        };
        run_recipe();
        recipe.positive = is_mostly_nan(trials_.back().expected);
        if (recipe.positive) run_recipe();
        return;
      } catch (const RunError& error) {
        if (first_rejection_.empty()) first_rejection_ = cause_of(error);
      }
    }
  }

  Outcome try_model(const Path& model, Level level, double done) const {
    plan_.progress(&model == &plan_.candidate ? running_candidate : running_reference, done);
    Outcome outcome;
    std::string stage = "it cannot be loaded";
    try {
      const Session session(engine_, model, level);
      for (const auto& [sample, expected] : trials_) {
        stage = "it fails on " + describe(sample);
        const auto differences = compare_outputs(expected, session.run(sample.feeds));
        outcome.worst_on.resize(differences.size(), describe(sample));
        if (outcome.worst.empty()) outcome.worst = differences;
        for (size_t i = 0; i < differences.size(); ++i) {
          if (!outcome.worst[i].fault.empty() || differences[i].is_within(outcome.worst[i].relative_error)) continue;
          outcome.worst[i] = differences[i];
          outcome.worst_on[i] = describe(sample);
        }
      }
    } catch (const RunError& error) {
      outcome.failure = text("{}: {}", stage, cause_of(error));
    }
    return outcome;
  }

  /// The original at the default level, which is only needed to explain a difference.
  const Outcome& optimized_reference() {
    if (!optimized_reference_) optimized_reference_ = try_model(plan_.reference, Level::Default, 0.8);
    return *optimized_reference_;
  }

  /// A model that amplifies rounding errors amplifies those of the runtime's own rewrites too.
  void allow_for_noise(const Outcome& outcome) {
    constexpr double margin = 4;
    constexpr double most_growth = 10;
    const double ceiling = most_growth * plan_.tolerance;
    if (!plan_.allows_for_noise || outcome.problem(result_.tolerance).empty() || !outcome.problem(ceiling).empty())
      return;
    result_.tolerance = std::clamp(margin * optimized_reference().largest_error(), plan_.tolerance, ceiling);
  }

  void judge() {
    const Outcome plain = try_model(plan_.candidate, Level::Unoptimized, 0.3);
    allow_for_noise(plain);
    result_.differences = plain.worst;
    result_.reason = plain.problem(result_.tolerance);
    if (!result_.reason.empty() && plain.failure.empty()) {
      const std::string unsteady = try_model(plan_.reference, Level::Unoptimized, 0.8).problem(result_.tolerance);
      if (!unsteady.empty()) {
        result_.reason = "the original gives other results each time it runs: " + unsteady;
        return;
      }
    }
    if (result_.reason.empty()) judge_default_level();
    result_.verdict = result_.reason.empty() ? Verdict::Same : Verdict::Different;
    if (result_.verdict != Verdict::Same) return;
    if (std::ranges::none_of(trials_, [](const Trial& trial) { return has_numbers(trial.expected); })) {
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
    const Outcome optimized = try_model(plan_.candidate, Level::Default, 0.6);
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

  Engine& engine_;
  const VerificationPlan& plan_;
  Verification result_;
  std::vector<Trial> trials_;
  std::string first_rejection_;
  std::optional<Outcome> optimized_reference_;
};

}  // namespace

int sets_worth_running(uint64_t weight_bytes) { return weight_bytes < (uint64_t{256} << 20U) ? 3 : 2; }

Verification verify_in_process(Engine& engine, const VerificationPlan& plan) { return Verifier(engine, plan).run(); }

}  // namespace onnxsmith
