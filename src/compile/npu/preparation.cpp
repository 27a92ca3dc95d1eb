#include "compile/npu/preparation.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "analysis/data_flow.h"
#include "analysis/raw_values.h"
#include "base/error.h"
#include "compile/delivery.h"
#include "compile/staged_parts.h"
#include "execute/loading.h"
#include "ir/names.h"
#include "ops/operands.h"
#include "passes/npu/placement.h"
#include "passes/precision/fp32_region.h"
#include "passes/simplify/simplify.h"
#include "passes/surgery/lookup.h"
#include "passes/surgery/piece_builder.h"

namespace onnxsmith {
namespace {

double work_in(const Graph& graph, const NpuLimits& limits) {
  double work = 0;
  for (const Node& node : graph) work += work_of(node, limits);
  return work;
}

/// Empty when every size is known.
std::string why_sizes_are_open(const Graph& graph, const NpuLimits& limits) {
  for (const Value* input : graph.inputs()) {
    const auto is_open = [&](Dim dim) { return limits.largest(dim) == INT64_MAX; };
    if (!input->facts.shape || std::ranges::any_of(*input->facts.shape, is_open))
      return text("the NPU needs every size, and '{}' is {}; pin it with --shape or --dim", input->name,
                  to_string(declare_tensor(input->type(), input->facts.shape)));
  }
  return "";
}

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

}  // namespace

NpuPreparation::NpuPreparation(Rewriter& rewriter, const OptimizeOptions& options)
    : rewriter_(rewriter),
      options_(options),
      limits_{*options.transform.lowering.target.chip, size_sets_of(options.pins)},
      own_outputs_(rewriter.model().graph->ports.size()) {
  Model& model = rewriter.model();
  if (why_not_rewritable(model).empty()) open_up(rewriter);
  before_ = fit_of(model, limits_);
  if (const std::string open = why_sizes_are_open(*model.graph, limits_);
      !open.empty() && (options.npu.compiles || options.npu.splits_by_itself()))
    refuse("{}", open);
  if (options.npu.cuts.empty() || options.npu.splits_by_itself()) return;
  assign_names(model);
  const TensorIndex index(model);
  for (const std::string& cut : options.npu.cuts) {
    std::vector<size_t>& places = marks_.emplace_back();
    for (Value* tensor : index.get_all({cut}, "--split")) {
      check_cut(*tensor, "--split");
      const Values& outputs = model.graph->outputs();
      places.push_back(std::ranges::find(outputs, tensor) - outputs.begin());
      if (places.back() == outputs.size())
        model.graph->add_output(tensor, {tensor->name, declaration_at_edge(*tensor)});
    }
  }
}

void NpuPreparation::find_overflows(const RangeMeter& calibrate, OptimizeResult& result) {
  Ranges ranges = calibrate();
  result.npu->rescaled_streams = std::ssize(rescale_hot_streams(rewriter_, ranges));
  if (result.npu->rescaled_streams > 0) ranges = calibrate();
  result.npu->is_measured = ranges.failure.empty();
  if (!ranges.failure.empty())
    result.warnings.push_back("what overflows fp16 could not be measured: " + ranges.failure.text);
  result.is_short_of_memory = ranges.failure.is_out_of_memory();
  const Fp16Options half;
  const Fp32Region region(rewriter_.model(), options_.transform.lowering.target, half, ranges);
  const ValueSet fills = mask_fills(*rewriter_.model().graph, region);
  const auto peak_of = [&](const Value* value) {
    return value && ranges.peaks.contains(value) && !fills.contains(value) ? ranges.peaks[value] : 0;
  };
  for (const Node& node : *rewriter_.model().graph) {
    double peak = 0;
    for (const Values& values : {node.inputs(), node.outputs()}) {
      for (const Value* value : values) peak = std::max(peak, peak_of(value));
    }
    if (peak > largest_fp16)
      overflows_.push_back(
          {&node, Misfit::Effect::Overflows, text("a value reaches {:.3g}, and fp16 ends at {}", peak, largest_fp16)});
  }
}

/// No measurement shows how quiet the caller's audio is, and fp16 has twelve decades for its squares.
void NpuPreparation::find_spectra() {
  const RawValues raw = find_raw_values(rewriter_.model());
  const auto is_spectrum = [&](const Value* value) {
    return raw.contains(value) && raw.at(value).is_squared && raw.at(value).need == RawValue::Need::Decades;
  };
  for (const Node& node : *rewriter_.model().graph) {
    if ((is_spectrum(node.output()) || std::ranges::any_of(node.inputs(), is_spectrum)) &&
        !std::ranges::contains(overflows_, &node, &Misfit::node))
      overflows_.push_back(
          {&node, Misfit::Effect::Overflows, "a power spectrum before its logarithm does not fit fp16"});
  }
}

std::string NpuPreparation::why_unfit(const OptimizeResult& result) const {
  using enum Misfit::Effect;
  if (options_.npu.allows_misfits || result.npu->is_split) return "";
  if (std::string open = why_sizes_are_open(*rewriter_.model().graph, limits_); !open.empty()) return open;
  for (const auto& [where, effect, reason] : result.npu->after.misfits) {
    // The compiler itself has the last word on what it takes, but it does not see an overflow.
    if (effect == Overflows || (effect == Fails && !options_.npu.compiles))
      return text("the {} {} on the {}: {}. --split auto leaves such nodes to the CPU", where,
                  effect == Fails ? "fails" : "overflows", limits_.chip.name, reason);
  }
  return "";
}

void NpuPreparation::finish(const RangeMeter& calibrate, OptimizeResult& result) {
  Model& model = rewriter_.model();
  result.npu = {.before = before_, .is_split = !options_.npu.cuts.empty()};
  if (calibrate) find_overflows(calibrate, result);
  find_spectra();
  assign_names(model);
  const Values outputs = model.graph->outputs();
  const std::vector<Port> ports = model.graph->ports;
  for (const auto& places : marks_)
    cuts_.push_back(places | std::views::transform([&](size_t i) { return outputs[i]; }) | std::ranges::to<Values>());
  model.graph->clear_outputs();
  for (size_t i = 0; i < own_outputs_; ++i) model.graph->add_output(outputs[i], ports[i]);
  result.npu->after = fit_of(model, limits_, overflows_);
  if (!result.npu->is_split) result.npu->parts = {{options_.output, true, take_statistics(model).nodes}};
}

/// The vendor's runtime takes over what merely falls to the CPU.
bool NpuPreparation::suits_npu(const Model& part, size_t number) const {
  const auto is_barred = [&](const Node& node) {
    const auto is_it = [&](const Misfit& misfit) {
      return misfit.node->output() && misfit.node->output()->name == node.output()->name;
    };
    return node.output() && std::ranges::any_of(overflows_, is_it);
  };
  return !std::ranges::contains(options_.npu.cpu_parts, number) && work_in(*part.graph, limits_) > 0 &&
         std::ranges::none_of(*part.graph, is_barred) &&
         !std::ranges::contains(limits_.misfits_of(part), Misfit::Effect::Fails, &Misfit::effect);
}

void NpuPreparation::deliver_parts(const ModelFile& source, VerificationPlan plan, Runtime& runtime,
                                   OptimizeResult& result) {
  Model& model = rewriter_.model();
  std::vector<Piece> pieces;
  std::vector<bool> is_on_npu;
  if (options_.npu.splits_by_itself()) {
    std::vector<Misfit> misfits = limits_.misfits_of(model);
    misfits.append_range(overflows_);
    const Placement placement = place_on_devices(model, misfits, limits_);
    pieces = split_by_owners(model, placement.owners, placement.is_on_npu.size());
    is_on_npu = placement.is_on_npu;
  } else {
    pieces = split_into_pieces(model, cuts_, "--split");
    for (const Piece& piece : pieces) is_on_npu.push_back(suits_npu(piece.model, is_on_npu.size() + 1));
  }
  if (!std::ranges::contains(is_on_npu, true) && !options_.npu.allows_misfits) {
    conclude({{Verdict::Cause::Target, "no part of it would run on the NPU"}}, options_, result);
    return;
  }
  StagedParts staged(model, options_, files_of(options_, source));
  const double work = work_in(*model.graph, limits_);
  for (size_t i = 0; i < pieces.size(); ++i) {
    const double share =
        work > 0 ? work_in(*pieces[i].model.graph, limits_) / work : 1.0 / static_cast<double>(pieces.size());
    const auto written = staged.add(pieces[i].model, is_on_npu[i] ? "npu" : "cpu");
    result.npu->parts.push_back({written.path, is_on_npu[i], written.statistics.nodes, share});
  }
  result.output = options_.output / parts_file_name;
  if (conclude(options_.verify ? staged.verify(std::move(plan), runtime) : Verification::skipped(), options_, result))
    result.warnings.append_range(staged.publish());
}

}  // namespace onnxsmith
