#include "report/text_parts.h"

#include <algorithm>

#include "base/text.h"

namespace onnxsmith {

std::string table(std::vector<Row> rows, size_t first_number) {
  std::vector<size_t> widths;
  for (Row& row : rows) {
    std::ranges::transform(row, row.begin(), printable_line);
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string lines;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line += i < first_number ? text("  {:<{}}", row[i], widths[i]) : text("  {:>{}}", row[i], widths[i]);
    lines += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return lines;
}

std::string bytes_text(uint64_t bytes) { return human_quantity(static_cast<double>(bytes), "B"); }
std::string time_text(double seconds) {
  return seconds >= 1 ? text("{:.2f} s", seconds) : text("{:.3g} ms", std::min(1000 * seconds, 999.0));
}

std::string plural(size_t count, std::string_view noun) {
  return text("{} {}{}", human_count(static_cast<int64_t>(count)), noun, count == 1 ? "" : "s");
}

std::string size_text(const Statistics& statistics) {
  return text("{}, {} of weights", plural(statistics.nodes, "node"), bytes_text(statistics.weight_bytes));
}

static std::string placement(const Verification& verification) {
  const auto& [operators, copies] = verification.fallbacks;
  // OpenVINO takes a model whole or not at all.
  if (operators.empty() && (verification.provider.empty() || verification.provider.starts_with("OpenVINO"))) return "";
  return text(
      "Fell to the CPU: {}{}\n", operators.empty() ? "no node that computes in float" : tally(operators),
      copies == 0 ? "" : text("; {} between it and the device", copies == 1 ? "1 copy" : text("{} copies", copies)));
}

std::string verdict_line(const Verification& verification) {
  constexpr size_t most_listed = 3;
  const auto& parts = verification.parts;
  std::string lines = parts.empty()
                          ? ""
                          : text("Checked in {}, each fed with the original's intermediate tensors. The worst:\n",
                                 plural(parts.size(), "part"));
  for (const Difference& part : std::span(parts).first(std::min(parts.size(), most_listed)))
    lines += text("  {}: relative error {:.1e}\n", part.output, part.relative_error);
  const Verdict verdict = verification.verdict();
  if (verdict.is_unchecked()) return text("{}Not verified: {}\n", lines, verdict.reason);
  if (verdict.cause >= Verdict::Cause::Target) return "";
  if (verdict.differs()) return lines + "The check failed.\n";
  double largest = parts.empty() ? 0 : parts[0].relative_error;
  bool is_by_parts = false;
  for (const CheckedOutput& each : verification.outputs) {
    is_by_parts = is_by_parts || each.is_judged_by_parts;
    if (!each.is_judged_by_parts) largest = std::max(largest, each.difference.relative_error);
  }
  return text("{}Verified{}{} on {} with ONNX Runtime {}{}: largest relative error {:.1e} (limit {:.1e})\n{}", lines,
              is_by_parts ? " part by part" : "",
              verification.losses.empty() ? "" : " apart from the quantization error",
              plural(verification.input_sets.size(), "input set"), verification.runtime_version,
              verification.provider.empty() ? "" : " and " + verification.provider, largest, verification.tolerance,
              placement(verification));
}

std::string terminals(std::string_view title, const std::vector<Inspection::Terminal>& list) {
  std::vector<Row> rows;
  for (const auto& [name, type, has_default] : list)
    rows.push_back({name, to_string(type), has_default ? "has a default" : ""});
  return text("\n{}\n{}", title, table(rows, 3));
}

}  // namespace onnxsmith
