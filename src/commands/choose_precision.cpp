#include "commands/choose_precision.h"

#include <algorithm>
#include <fstream>
#include <ranges>

#include "base/error.h"
#include "base/paths.h"
#include "commands/import.h"
#include "execute/loading.h"
#include "io/json_file.h"
#include "io/model_writer.h"
#include "publish/destination.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;
using Variant = Tradeoff::Variant;

constexpr double usual_agreement = 0.95;

struct Choice {
  Key<> key;
  std::string_view value;
};

/// The user's function, in the Python process that started this one.
double users_score(const Request& request, const Path& model) {
  const Words pipes = request.words("internal_measure");
  std::ofstream(pipes.at(0)) << json_text(model.string());
  std::string answer;
  std::getline(std::ifstream(pipes.at(1)), answer);
  const auto score = parse_real(answer);
  if (!score) refuse("the measure gave no number");
  return *score;
}

std::string budget_text(const Goal& goal) {
  const auto& [agreement, divergence, word_errors, has_floor] = goal.budget;
  Words parts;
  if (agreement) parts.push_back(text("an agreement of at least {}", *agreement));
  if (divergence) parts.push_back(text("a KL divergence of at most {}", *divergence));
  if (word_errors) parts.push_back(text("a word error rate of at most {}", *word_errors));
  if (const auto score = goal.request.real("internal_min_score"))
    parts.push_back(text("a score of at least {}", *score));
  return join(parts, " and ");
}

/// Makes variants in a scratch folder, and keeps the files of the best so far.
template <class Result>
class Search {
 public:
  Search(const Goal& goal, Result (*make)(const Goal&), std::function<Path(const std::string&)> scratch)
      : goal_(goal),
        make_(make),
        scratch_(std::move(scratch)),
        tradeoff_{.budget = budget_text(goal), .prefers_size = prefers_size()} {}

  /// The chosen one, whose files are at `place`; or else the last, with a failure.
  Result run() {
    goal_.target.computes_in_fp16 ? try_for_gpu() : try_for_cpu();
    Result result = best_ ? std::move(*best_) : std::move(*last_);
    if (!best_) {
      result.failure =
          text("{}: no variant has {}, so nothing was written", goal_.job.input.string(), tradeoff_.budget);
      if constexpr (requires { result.is_written; }) result.is_written = false;
    }
    result.tradeoff = tradeoff_;
    return result;
  }

  Path place;

 private:
  bool imports() const { return goal_.request.is_for(command::import); }
  bool prefers_size() const { return goal_.request.word("prefer") == "size"; }

  /// A variant that is slower and larger than one that meets the budget is not made.
  void try_for_cpu() {
    if (!imports()) attempt({{"precision", "fp32"}});
    const bool int8_meets = attempt({{"precision", "int8"}});
    if (!int8_meets && !imports()) try_finer_int8();
    if (int8_meets) try_int4();
    if (imports() && !best_) attempt({{"precision", "fp32"}});
    if (!imports() && prefers_size() && !int8_meets) attempt({{"precision", "fp16"}, {"keep_io_types", "true"}});
  }

  /// Nothing can be timed, so the first to meet the budget counts as the fastest.
  void try_for_gpu() {
    if (imports()) try_int4();
    if (imports() && !best_) attempt({{"precision", "int8"}});
    if (!best_) attempt({{"precision", "fp16"}});
    if (!imports() && prefers_size() && attempt({{"precision", "int8"}})) try_int4();
    if (!best_) attempt({{"precision", "fp32"}});
  }

  void try_int4() {
    if (!attempt({{"precision", "int4"}}) &&
        (goal_.request.has("data") || goal_.request.word("method") == "calibrated"))
      attempt({{"precision", "int4"}, {"bits_per_weight", "6.5"}});
  }

  void try_finer_int8() {
    double error = 0;
    bool has_static_scales = false;
    for (const OptimizeResult* each : last_ ? models_in(*last_) : std::vector<const OptimizeResult*>{}) {
      for (const OutputLoss& loss : each->verification.losses) error = std::max(error, loss.relative_error);
      has_static_scales = has_static_scales || (each->quantization && each->quantization->by_form.contains("static"));
    }
    if (has_static_scales && attempt({{"precision", "int8"}, {"activations", "dynamic"}})) return;
    // The error budget then keeps the worst layers in float.
    if (error > 0 && std::isfinite(error) && !goal_.request.has("max_error") &&
        attempt({{"precision", "int8"}, {"max_error", text("{:.2g}", error / 2)}}))
      return;
    attempt({{"precision", "int8"}, {"activations", "float"}});
  }

  /// Returns whether it meets the budget.
  bool attempt(std::initializer_list<Choice> options) {
    Variant variant;
    Request request = goal_.request;
    Words flags;
    for (const auto& [key, value] : options) {
      request.add(key, std::string(value));
      std::string flag = text("--{}{}", key.name, value == "true" ? "" : text(" {}", value));
      std::ranges::replace(flag, '_', '-');
      flags.push_back(flag);
    }
    variant.flags = join(flags, " ");
    if (request.word("precision").starts_with("fp")) {
      for (const Option* unused : request.given(Option::Quantizing)) variant.dropped_flags += " " + unused->flag();
      request.drop(Option::Quantizing);
    }
    const Path folder = scratch_(std::to_string(tradeoff_.variants.size()));
    fs::create_directories(folder);
    const Path output = folder / real_name();
    request.add("output", output).add("prefer", "").progress = with_prefix(goal_.request.progress, variant.flags);
    try {
      Goal goal = goal_of(imports() ? with_builders_weights(request) : request);
      goal.budget = {};
      last_ = make_(goal);
    } catch (const InputError& error) {
      // What is wrong with the input shows in the first.
      if (tradeoff_.variants.empty()) throw;
      tradeoff_.variants.push_back({.flags = variant.flags, .fault = error.what()});
      return false;
    }
    judge(variant, output);
    const bool is_best = variant.fault.empty() && (!best_ || beats(variant.assessment, best_->assessment));
    if (const Path loser = is_best ? std::exchange(place, output) : output; !loser.empty())
      fs::remove_all(loser.parent_path());
    if (is_best) std::tie(best_, tradeoff_.chosen) = std::pair(last_, tradeoff_.variants.size());
    tradeoff_.variants.push_back(variant);
    return variant.fault.empty();
  }

  void judge(Variant& variant, const Path& output) const {
    variant.assessment = last_->assessment;
    variant.was_made = last_->failure.empty();
    if (!variant.was_made) return void(variant.fault = models_in(*last_).back()->verification.verdict().reason);
    variant.fault = why_missed(goal_.budget, *last_);
    if (const auto least = goal_.request.real("internal_min_score")) {
      variant.score = users_score(goal_.request, output);
      if (!(*variant.score >= *least))
        variant.fault = text("its score is {:.4g}, and {} is needed", *variant.score, *least);
    }
  }

  bool beats(const Assessment& one, const Assessment& other) const {
    if (prefers_size()) return one.bytes_after < other.bytes_after;
    // A decoder spends most of its time on single tokens.
    const auto Speed::* figure = one.speed.token && other.speed.token ? &Speed::token : &Speed::run;
    const auto& [own, others] = std::tie(one.speed.*figure, other.speed.*figure);
    if (!own || !others) return !goal_.target.computes_in_fp16 && one.bytes_after < other.bytes_after;
    return own->before > 0 && others->before > 0 ? own->speedup() > others->speedup() : own->after < others->after;
  }

  Path real_name() const { return real_folder(goal_.job.output).filename(); }

  const Goal& goal_;
  Result (*make_)(const Goal&);
  std::function<Path(const std::string&)> scratch_;
  Tradeoff tradeoff_;
  std::optional<Result> last_;
  std::optional<Result> best_;
};

}  // namespace

Goal goal_before_choosing(const Request& request) {
  if (find_target(request.word("target")).npu()) refuse("--precision auto cannot time an NPU; choose a precision");
  if (!request.flag("verify"))
    refuse("--precision auto measures each variant in its check, so it excludes --no-verify");
  if (request.has("weights") || request.flag("float16") || request.flag("config_only") ||
      request.has("bits_per_weight"))
    refuse("--precision auto excludes --weights, --bits-per-weight, --float16 and --config-only");
  if (request.has("layout")) refuse("--layout names files by their precision, so it excludes --precision auto");
  Request plain = request;
  plain.add("precision", "fp32").add("prefer", "").drop(Option::Quantizing);
  Goal goal = goal_of(plain);
  goal.request = request;
  if (goal.budget.empty() && !request.has("internal_measure")) goal.budget.min_agreement = usual_agreement;
  return goal;
}

OptimizeResult choose_for_file(const Goal& goal) {
  const Job& job = goal.job;
  const std::vector<Path> data_files = load_model(job.input).data_files;
  check_destination(job.output, job, data_files);
  const Staging scratch(job.output);
  Search search(goal, optimize_file, [&](const std::string& name) { return scratch.path("variant " + name); });
  OptimizeResult result = search.run();
  result.output = job.output;
  if (!result.failure.empty()) return result;
  const bool has_data_file = !result.data_file.empty();
  if (has_data_file) check_destination(result.data_file = data_path_for(job.output), job, data_files);
  const ModelFile chosen = read_model(search.place);
  StagedModel(chosen.model, job.output, {has_data_file, job.progress}).publish(publishing_of(job));
  return result;
}

FolderResult choose_for_folder(const Goal& goal) {
  const bool imports = goal.request.is_for(command::import);
  const auto staging = imports ? stage_package(goal, {}) : stage_folder(goal, scan_model_folder(goal.job.input));
  Search search(goal, imports ? import_checkpoint : optimize_folder,
                std::bind_front(&StagedFolder::scratch_path, staging.get()));
  FolderResult result = search.run();
  for (auto& [name, each, job] : result.components) each.relocate(result.output, goal.job.output);
  result.output = goal.job.output;
  if (!result.failure.empty()) return result;
  fs::rename(search.place, staging->path());
  result.warnings.append_range(staging->publish());
  return result;
}

}  // namespace onnxsmith
