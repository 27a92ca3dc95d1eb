
#include "base/text.h"
#include "report/terminal.h"
#include "report/text_parts.h"

namespace onnxsmith {
namespace {

std::string layers_text(const LayerComparison& layers) {
  std::vector<Row> rows{{"tensor", "operator", "shape", "cosine", "largest error", "relative", ""}};
  const auto label = [](const LayerPair& pair) {
    return pair.reference == pair.candidate ? pair.candidate : text("{} ~ {}", pair.reference, pair.candidate);
  };
  for (size_t i = 0; i < layers.pairs.size(); ++i) {
    const LayerPair& pair = layers.pairs[i];
    rows.push_back({label(pair), std::string(op_type_of(pair.kind)), dims_text(pair.dims), text("{:.6f}", pair.cosine),
                    text("{:.2e}", pair.error), text("{:.2e}", pair.relative_error),
                    layers.parting == i ? "<- FIRST" : (pair.is_same ? "" : "differs")});
  }
  std::string lines = table(rows, 3) + text("\n{} paired on {}; {} of the second model without a counterpart\n",
                                            plural(layers.pairs.size(), "tensor"), layers.input_set, layers.unpaired);
  if (layers.parting) {
    const LayerPair& pair = layers.pairs[*layers.parting];
    lines += text("The models first diverge at {} ({})\n", label(pair), op_type_of(pair.kind));
  }
  return lines + "\n";
}

}  // namespace

std::string to_text(const Comparison& result) {
  const Verification& comparison = result.verification;
  std::vector<Row> rows{{"output", "largest error", "relative", ""}};
  for (const CheckedOutput& output : comparison.outputs) {
    const Difference& each = output.difference;
    const bool has_figures = each.fault.empty();
    rows.push_back({each.output, has_figures ? text("{:.2e}", each.error) : "-",
                    has_figures ? text("{:.2e}", each.relative_error) : "-",
                    output.verdict.differs() ? "DIFFERENT" : "same"});
  }
  std::string assumed;
  for (const std::string& line : result.assumptions) assumed += text("Assumed: {}\n", printable_line(line));
  if (!assumed.empty())
    assumed += result.violations.empty() ? "The inputs obey this\n" : "The given inputs do NOT obey this\n";
  const bool is_same = comparison.verdict().is_same();
  return printable((result.layers ? layers_text(*result.layers) : "") + table(rows) +
                   text("\nThe models {} on {} with ONNX Runtime {} (limit {:.1e})\n", is_same ? "agree" : "differ",
                        plural(comparison.input_sets.size(), "input set"), comparison.runtime_version,
                        comparison.tolerance) +
                   assumed);
}

}  // namespace onnxsmith
