#include "report/run_views.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "io/json_file.h"
#include "report/text_parts.h"

namespace onnxsmith {
namespace {

std::string operator_table(const Benchmark::Timing& timing) {
  constexpr size_t most_listed = 10;
  const double total =
      std::ranges::fold_left(timing.operators, 0.0, [](double sum, const auto& each) { return sum + each.seconds; });
  std::vector<Row> rows{{"operator", "nodes", "time", "share"}};
  for (const auto& [type, nodes, seconds] : timing.operators | std::views::take(most_listed))
    rows.push_back(
        {type, human_count(nodes), time_text(seconds), text("{:.0f}%", total > 0 ? 100 * seconds / total : 0)});
  return text("\n{}\n{}", timing.model.string(), table(rows));
}

}  // namespace

std::string to_text(const RunResult& result) {
  std::string lines =
      result.is_emulated ? "The model is for a GPU, which the CPU emulates; the times say nothing\n" : "";
  for (const RunResult::Run& run : result.runs) {
    std::vector<Row> rows{{"output", "type", "shape", "lowest", "mean", "highest", ""}};
    for (const auto& [name, type, dims, lowest, mean, highest, not_finite] : run.outputs) {
      rows.push_back({name, std::string(name_of(type)), dims_text(dims), text("{:.4g}", lowest), text("{:.4g}", mean),
                      text("{:.4g}", highest), not_finite == 0 ? "" : text("{} NaN or infinite", not_finite)});
    }
    lines += text("{}: {}\n{}", run.inputs, time_text(run.seconds), table(rows, 3));
  }
  return printable(result.output.empty() ? lines : text("{}Wrote {}\n", lines, result.output.string()));
}

std::string to_json(const RunResult& result) {
  Json runs = Json::array();
  for (const RunResult::Run& run : result.runs) {
    Json outputs = Json::array();
    for (const auto& [name, type, dims, lowest, mean, highest, not_finite] : run.outputs) {
      outputs.push_back({{"name", name},
                         {"type", name_of(type)},
                         {"shape", dims},
                         {"lowest", lowest},
                         {"mean", mean},
                         {"highest", highest},
                         {"not_finite", not_finite}});
    }
    runs.push_back({{"input_set", run.inputs}, {"seconds", run.seconds}, {"outputs", outputs}});
  }
  return printable_json({{"output", result.output.empty() ? Json() : Json(result.output.string())},
                         {"emulated", result.is_emulated},
                         {"runs", runs}});
}

std::string to_text(const Benchmark& result) {
  std::vector<Row> rows{{"model", "load", "fastest", "median", "90%", "99%"}};
  std::string operators;
  for (const Benchmark::Timing& timing : result.models) {
    Row& row = rows.emplace_back(Row{timing.model, time_text(timing.load_seconds)});
    for (const double share : {0.0, 0.5, 0.9, 0.99}) row.push_back(time_text(percentile(timing.seconds, share)));
    operators += operator_table(timing);
  }
  const std::string ratio = result.ratios.empty() ? ""
                                                  : text(
                                                        "The second takes {:.3f} times as long as the first (the "
                                                        "middle half of the rounds: {:.3f} to {:.3f})\n",
                                                        percentile(result.ratios, 0.5), percentile(result.ratios, 0.25),
                                                        percentile(result.ratios, 0.75));
  return printable(text("{} on {}\n{}{}{}", plural(result.models[0].seconds.size(), "run"), result.inputs, table(rows),
                        ratio, operators));
}

std::string to_json(const Benchmark& result) {
  Json json{{"input_set", result.inputs}, {"runs", result.models[0].seconds.size()}, {"models", Json::array()}};
  for (const auto& [model, load_seconds, seconds, operators] : result.models) {
    Json by_type = Json::array();
    for (const auto& [type, nodes, own] : operators)
      by_type.push_back({{"operator", type}, {"nodes", nodes}, {"seconds", own}});
    json["models"].push_back({{"path", model.string()},
                              {"load_seconds", load_seconds},
                              {"latency",
                               {{"min", percentile(seconds, 0)},
                                {"p50", percentile(seconds, 0.5)},
                                {"p90", percentile(seconds, 0.9)},
                                {"p99", percentile(seconds, 0.99)}}},
                              {"by_operator", by_type}});
  }
  if (!result.ratios.empty())
    json["ratio"] = {{"p25", percentile(result.ratios, 0.25)},
                     {"p50", percentile(result.ratios, 0.5)},
                     {"p75", percentile(result.ratios, 0.75)}};
  return printable_json(json);
}

}  // namespace onnxsmith
