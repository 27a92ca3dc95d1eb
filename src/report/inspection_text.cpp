#include <algorithm>

#include "analysis/assumptions.h"
#include "base/text.h"
#include "report/npu_views.h"
#include "report/terminal.h"
#include "report/text_parts.h"

namespace onnxsmith {
namespace {

std::string flops_text(const Flops& flops) {
  constexpr size_t longest_formula = 100;
  const std::string formula = flops.total.to_string();
  std::string amount = formula.size() <= longest_formula ? formula : "depends on the input sizes";
  amount = flops.total.is_constant() ? human_quantity(flops.total.lowest(), "FLOP")
                                     : amount + " (pin sizes with --dim or --shape)";
  return flops.uncounted_nodes == 0 ? amount
                                    : text("{}, and {} of unknown size", amount, plural(flops.uncounted_nodes, "node"));
}

std::string cuts_text(const std::vector<Inspection::Cut>& cuts) {
  constexpr size_t most_listed = 40;
  if (cuts.empty()) return "\nThe model has no place to cut at.\n";
  std::vector<Row> rows{{"tensor", "type", "also crossing", "bytes", "nodes before", "weights before"}};
  const size_t count = std::min(cuts.size(), most_listed);
  for (size_t i = 0; i < count; ++i) {
    const Inspection::Cut& cut = cuts[i * cuts.size() / count];
    rows.push_back({cut.tensor.name, to_string(cut.tensor.type),
                    cut.others.empty() ? "-" : plural(cut.others.size(), "tensor"),
                    cut.bytes ? bytes_text(*cut.bytes) : "?", text("{:.0f}%", 100 * cut.nodes_before),
                    text("{:.0f}%", 100 * cut.weights_before)});
  }
  return text("\nNarrow places, for split --at{}\n{}",
              count < cuts.size() ? text(" ({} of {}; --json lists all)", count, cuts.size()) : "",
              table(rows, 3) + (cuts[0].bytes ? "" : "  (pin sizes with --dim or --shape to see the bytes)\n"));
}

std::string metadata_text(const Metadata& metadata) {
  constexpr size_t longest = 80;
  std::vector<Row> rows;
  for (const auto& [key, value] : metadata) {
    if (key == assumptions_key) continue;
    const size_t shown = std::min(value.find('\n'), longest);
    rows.push_back({key, value.size() > shown ? value.substr(0, shown) + "..." : value});
  }
  return rows.empty() ? "" : "\nMetadata\n" + table(rows, 2);
}

std::string assumptions_text(const std::vector<std::string>& assumptions) {
  std::string lines = assumptions.empty() ? "" : "\nAssumed\n";
  for (const std::string& assumption : assumptions) lines += text("  {}\n", printable_line(assumption));
  return lines;
}

}  // namespace

std::string to_text(const Inspection& inspection) {
  const Statistics& statistics = inspection.statistics;
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : inspection.opsets.entries())
    opsets.push_back(text("{} {}", domain.empty() ? "ai.onnx" : domain, version));
  std::vector<std::string> types;
  for (const auto& [type, bytes] : statistics.weight_bytes_by_type) types.push_back(type + " " + bytes_text(bytes));
  const std::string data_files =
      inspection.data_files.empty() ? "" : ", with " + plural(inspection.data_files.size(), "data file");
  const std::string functions = inspection.functions == 0 ? "" : ", with " + plural(inspection.functions, "function");
  const std::vector<Row> summary{
      {"size", bytes_text(inspection.file_bytes) + data_files},
      {"format", text("IR {}; {}", inspection.ir_version, join(opsets, ", "))},
      {"nodes", human_count(statistics.nodes) + functions},
      {"parameters", human_count(statistics.parameters) + (types.empty() ? "" : " (" + join(types, ", ") + ")")},
      {"FLOPs", flops_text(inspection.flops)}};
  std::vector<std::pair<std::string, int64_t>> counts(statistics.operators.begin(), statistics.operators.end());
  std::ranges::stable_sort(counts, std::greater{}, [](const auto& entry) { return entry.second; });
  std::vector<Row> operators;
  for (const auto& [kind, count] : counts) operators.push_back({kind, human_count(count)});
  return printable(inspection.path.string() + "\n" + table(summary, 2) + terminals("Inputs", inspection.inputs) +
                   terminals("Outputs", inspection.outputs) + assumptions_text(inspection.assumptions) +
                   metadata_text(inspection.metadata) +
                   (inspection.cuts ? cuts_text(*inspection.cuts) : "\nOperators\n" + table(operators)) +
                   (inspection.npu ? "\n" + to_text(*inspection.npu, true) : ""));
}

}  // namespace onnxsmith
