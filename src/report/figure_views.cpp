#include "report/figure_views.h"

#include <algorithm>
#include <ranges>

#include "base/parallel.h"
#include "base/text.h"
#include "report/text_parts.h"

namespace onnxsmith {
namespace {

using enum Quality::Task;

/// Timings of one model differ by about this much.
constexpr double noise = 1.05;

/// Never 100% for less.
std::string percent(double share) { return text("{:.1f}%", share < 1 ? std::min(100 * share, 99.9) : 100 * share); }

std::string change_text(double speedup) {
  if (speedup >= noise) return text("{:.2f} times as fast", speedup);
  return speedup * noise > 1 ? text("about as fast ({:.2f})", speedup)
                             : text("SLOWER, at {:.2f} times the speed", speedup);
}

std::string speed_text(const Speed& speed) {
  if (!speed.run) return "not measured: " + speed.note;
  const Timing& run = *speed.run;
  const std::string setting = text("for {} on {}", speed.note, plural(thread_count(), "thread"));
  std::string line = run.before > 0 ? text("{}: {} before, {} after, {}", change_text(run.speedup()),
                                           time_text(run.before), time_text(run.after), setting)
                                    : text("{} {}", time_text(run.after), setting);
  if (!speed.token) return line;
  const Timing& token = *speed.token;
  if (token.before == 0) return text("{}; it writes {:.0f} tokens a second", line, 1 / token.after);
  return text("{}; writing is {}: {:.0f} tokens a second before, {:.0f} after", line, change_text(token.speedup()),
              1 / token.before, 1 / token.after);
}

std::string size_text(const Assessment& each) {
  if (each.bytes_before == 0) return bytes_text(each.bytes_after);
  return text("{:.0f}% of the original: {} before, {} after",
              100.0 * static_cast<double>(each.bytes_after) / static_cast<double>(each.bytes_before),
              bytes_text(each.bytes_before), bytes_text(each.bytes_after));
}

/// Just the numbers.
std::string figures_text(Quality::Task task, const Quality::Figures& figures) {
  if (task == Outputs) return text("cosine {:.5f}", figures.agreement);
  if (task == Words) return "word error rate " + percent(1 - figures.agreement);
  return percent(figures.agreement) + (figures.divergence ? text(", KL divergence {:.3g}", *figures.divergence) : "");
}

std::string subject_of(const Quality& quality) {
  return quality.subject.empty() ? "" : printable_line(quality.subject) + ": ";
}

std::string quality_text(const Quality& quality) {
  const Quality::Figures& all = quality.all;
  const std::string noun = quality.kind.empty() ? "input" : quality.kind.substr(0, quality.kind.size() - 1);
  const std::string inputs = quality.total > all.items && !quality.is_built_in
                                 ? text("{} of {}", human_count(all.items), plural(quality.total, noun))
                                 : plural(all.items, quality.is_built_in ? "built-in " + noun : noun);
  constexpr std::array what{"the outputs against the original's:",
                            "same class:",
                            "same label for each token:",
                            "same next token:",
                            "same ten nearest neighbours:",
                            "same ranking:",
                            "same boxes:",
                            "against the original's words:"};
  constexpr std::array units{"", "", "token", "token", "", "comparison", "detection", "word"};
  const auto task = static_cast<size_t>(quality.task);
  if (quality.task != Outputs && all.trials == 0 && all.agreement == 1)
    return text("unknown: neither model finds a {} in {}", quality.task == Boxes ? "box" : "word", inputs);
  if (quality.lacks_inputs)
    return text("{} {}, on {}, which are too few for neighbours or a ranking", what[0], figures_text(Outputs, all),
                inputs);
  const std::string_view unit = units.at(task);
  return text("{} {}, on {}{}{}", what.at(task), figures_text(quality.task, all),
              unit.empty() ? "" : plural(all.trials, unit) + " of ", inputs,
              quality.unseen ? text(" ({} on the {} that calibration did not see)",
                                    figures_text(quality.task, *quality.unseen), quality.unseen->items)
                             : "");
}

/// Without a task's own terms, from the check.
std::string difference_text(const std::vector<const OptimizeResult*>& models) {
  double error = 0;
  std::optional<double> cosine;
  bool are_real = true;
  for (const OptimizeResult* each : models) {
    if (const Verdict verdict = each->verification.verdict(); !verdict.is_same())
      return verdict.differs() ? "it fails its check" : "not measured, since it is not verified";
    for (const CheckedOutput& output : each->verification.outputs)
      error = std::max(error, output.difference.relative_error);
    for (const OutputLoss& loss : each->verification.losses) cosine = std::min(cosine.value_or(1), loss.cosine);
    are_real = are_real && !each->inputs.measured.empty();
  }
  const bool is_lossy = cosine || std::ranges::any_of(models, [](const auto* each) { return each->fp16.has_value(); });
  return (cosine ? text("the outputs against the original's: cosine {:.5f}", *cosine)
                 : text("the original's outputs, to a relative error of {:.1e}", error)) +
         (models[0]->npu ? ", before compiling"
                         : (is_lossy && !are_real ? "; --data measures it in the task's own terms" : ""));
}

Json timing_json(const Timing& timing) {
  if (timing.before == 0) return {{"seconds_after", timing.after}};
  return {{"speedup", timing.speedup()}, {"seconds_before", timing.before}, {"seconds_after", timing.after}};
}

Json figures_json(Quality::Task task, const Quality::Figures& figures) {
  Json json{{"agreement", figures.agreement}, {"items", figures.items}};
  if (figures.divergence) json["kl_divergence"] = *figures.divergence;
  if (task == Words) json["word_error_rate"] = 1 - figures.agreement;
  return json;
}

Json assessment_json(const Assessment& each) {
  constexpr std::array tasks{"outputs", "classes", "labels", "tokens", "neighbours", "ranking", "boxes", "words"};
  Json json{{"speed", each.speed.run ? timing_json(*each.speed.run) : Json()},
            {"bytes_before", each.bytes_before},
            {"bytes_after", each.bytes_after},
            {"quality", nullptr}};
  if (each.speed.token) json["speed"]["token"] = timing_json(*each.speed.token);
  if (const auto& quality = each.quality) {
    json["quality"] = {{"task", tasks.at(static_cast<size_t>(quality->task))}};
    json["quality"].update(figures_json(quality->task, quality->all));
    if (quality->unseen) json["quality"]["unseen"] = figures_json(quality->task, *quality->unseen);
  }
  return json;
}

/// The first is the head.
std::vector<Row> tradeoff_rows(const Tradeoff& tradeoff) {
  std::vector<Row> rows{{"variant", "speed", "size", "quality", ""}};
  for (const auto& [place, each] : std::views::enumerate(tradeoff.variants)) {
    if (!each.was_made) {
      rows.push_back({each.flags, "", "", "", "not made: " + each.fault});
      continue;
    }
    const auto& timing = each.assessment.speed.token ? each.assessment.speed.token : each.assessment.speed.run;
    const auto& quality = each.assessment.quality;
    Row figures;
    if (each.score) figures.push_back(text("score {:.4g}", *each.score));
    if (quality)
      figures.push_back(subject_of(*quality) + figures_text(quality->task, quality->all) +
                        (quality->unseen ? text(" (unseen: {})", figures_text(quality->task, *quality->unseen)) : ""));
    rows.push_back({each.flags,
                    !timing ? "not timed"
                            : (timing->before > 0 ? text("{:.2f} times", timing->speedup()) : time_text(timing->after)),
                    bytes_text(each.assessment.bytes_after), join(figures, "; "),
                    tradeoff.chosen == place ? "chosen" : (each.fault.empty() ? "meets the budget" : "misses it")});
  }
  return rows;
}

}  // namespace

Headline headline_of(const Assessment& assessment, const std::vector<const OptimizeResult*>& models) {
  return {speed_text(assessment.speed), size_text(assessment),
          assessment.quality ? subject_of(*assessment.quality) + quality_text(*assessment.quality)
                             : difference_text(models)};
}

std::string to_text(const Headline& headline) {
  return text("Speed    {}\nSize     {}\nQuality  {}\n\n", printable_line(headline.speed), headline.size,
              headline.quality);
}

std::string to_text(const Tradeoff& tradeoff) {
  const std::string lines = text("The {} variant with {}:\n{}", tradeoff.prefers_size ? "smallest" : "fastest",
                                 tradeoff.budget, table(tradeoff_rows(tradeoff), SIZE_MAX));
  if (!tradeoff.chosen) return lines + "\n";
  const Tradeoff::Variant& chosen = tradeoff.variants[*tradeoff.chosen];
  const std::string others = (tradeoff.prefers_size ? " --prefer size" : "") + chosen.dropped_flags;
  return text("{}To get it again, replace --precision auto{} by: {}\n\n", lines, others, chosen.flags);
}

void add_figures(Json& json, const Assessment& assessment, const std::vector<const OptimizeResult*>& models,
                 const std::optional<Tradeoff>& tradeoff) {
  if (assessment.bytes_after > 0) {
    const auto [speed, size, quality] = headline_of(assessment, models);
    json["summary"] = {{"speed", speed}, {"size", size}, {"quality", quality}};
    json.update(assessment_json(assessment));
  }
  if (!tradeoff) return;
  const auto rows = tradeoff_rows(*tradeoff);
  for (const auto& [place, each] : std::views::enumerate(tradeoff->variants)) {
    const Row& row = rows[place + 1];
    Json& variant = json["variants"].emplace_back(
        Json{{"flags", each.flags}, {"chosen", tradeoff->chosen == place}, {"meets_budget", each.fault.empty()}});
    variant["summary"] = {{"speed", row[1]}, {"size", row[2]}, {"quality", row[3]}, {"outcome", row[4]}};
    if (each.was_made) variant.update(assessment_json(each.assessment));
    if (each.score) variant["score"] = *each.score;
    if (!each.fault.empty()) variant["reason"] = each.fault;
  }
}

}  // namespace onnxsmith
