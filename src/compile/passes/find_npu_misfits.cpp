#include <algorithm>
#include <ranges>

#include "analysis/data_flow.h"
#include "analysis/raw_values.h"
#include "base/text.h"
#include "compile/compilation.h"
#include "ir/names.h"
#include "ops/operands.h"
#include "passes/precision/fp32_region.h"

namespace onnxsmith {
namespace {

/// The values on a mask's way to a Softmax or a test, which are meant to be out of range.
ValueSet mask_fills(Graph& graph, const Fp32Region& region) {
  Values pending;
  for (const Node& node : graph) {
    if (node.is("Softmax") || node.is("LogSoftmax")) pending.push_back(node.input(0));
    // Infinity compares with an ordinary number as a fill does.
    const bool compares = node.is_any({"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"});
    if (compares && std::abs(constant_scalar(node.input(1)).value_or(INFINITY)) < largest_fp16 &&
        node.input(0)->only_reader())
      pending.push_back(node.input(0));
  }
  ValueSet fills;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value && region.holds_fill(*value) && fills.insert(value).second && value->producer())
      pending.append_range(value->producer()->inputs());
  }
  return fills;
}

void find_overflows(Compilation& work) {
  NpuResult& result = *work.state.result.npu;
  work.measure();
  result.rescaled_streams = std::ssize(rescale_hot_streams(work.rewriter, work.ranges));
  if (result.rescaled_streams > 0) work.measure();
  const Ranges& ranges = work.ranges;
  result.is_measured = ranges.failure.empty();
  if (!result.is_measured)
    work.warn({"what overflows fp16 could not be measured: " + ranges.failure.text, ranges.failure.kind});
  const Fp16Options any;
  const ValueSet fills = mask_fills(*work.model.graph, Fp32Region(work.model, work.plan.target, any, ranges));
  // Other inputs than the measured ones give larger values. Where a node can simply go to the CPU, they get room.
  const double most_computed = work.plan.splits_by_itself() ? safe_fp16_peak : largest_fp16;
  for (const Node& node : *work.model.graph) {
    double peak = 0;
    for (const Values& values : {node.inputs(), node.outputs()}) {
      for (const Value* value : values) {
        if (ranges.peaks.contains(value) && !fills.contains(value) &&
            ranges.peaks.at(value) > (value->constant() ? largest_fp16 : most_computed))
          peak = std::max(peak, ranges.peaks.at(value));
      }
    }
    if (peak > 0)
      work.npu.overflows.push_back({&node, Misfit::Effect::Overflows,
                                    text("a value reaches {:.3g}, {} fp16 ends at {}", peak,
                                         peak > largest_fp16 ? "and" : "too close to where", largest_fp16)});
  }
}

/// No measurement shows how quiet the caller's audio is, and fp16 has twelve decades for its squares.
void find_spectra(Compilation& work) {
  const RawValues raw = find_raw_values(work.model);
  const auto is_spectrum = [&](const Value* value) {
    return raw.contains(value) && raw.at(value).is_squared && raw.at(value).need == RawValue::Need::Decades;
  };
  for (const Node& node : *work.model.graph) {
    if ((is_spectrum(node.output()) || std::ranges::any_of(node.inputs(), is_spectrum)) &&
        !std::ranges::contains(work.npu.overflows, &node, &Misfit::node))
      work.npu.overflows.push_back(
          {&node, Misfit::Effect::Overflows, "a power spectrum before its logarithm does not fit fp16"});
  }
}

void find_misfits(Compilation& work) {
  Graph& graph = *work.model.graph;
  NpuResult& result = *work.state.result.npu;
  assign_names(work.model);
  if (work.plan.measures_ranges() && work.plan.job.verify) find_overflows(work);
  find_spectra(work);
  assign_names(work.model);
  const Values outputs = graph.outputs();
  const std::vector<Port> ports = graph.ports;
  for (const auto& places : work.npu.marks)
    work.npu.tensors.push_back(places | std::views::transform([&](size_t i) { return outputs[i]; }) |
                               std::ranges::to<Values>());
  graph.clear_outputs();
  for (size_t i = 0; i < work.npu.own_outputs; ++i) graph.add_output(outputs[i], ports[i]);
  result.after = fit_of(work.model, {*work.plan.target.chip, work.state.size_sets}, work.npu.overflows);
  if (!result.is_split) result.parts = {{work.plan.job.output, true, take_statistics(work.model).nodes}};
}

}  // namespace

extern const Pass find_npu_misfits_pass{.name = "find-npu-misfits",
                                        .summary = "find what overflows the NPU's fp16, or still does not fit",
                                        .applies = for_npu,
                                        .run = find_misfits,
                                        .takes_any_model = true};

}  // namespace onnxsmith
