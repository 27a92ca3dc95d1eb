#include "pipeline/npu/preparation.h"

#include <algorithm>
#include <ranges>

#include "analysis/data_flow.h"
#include "base/error.h"
#include "ir/names.h"
#include "passes/npu/placement.h"
#include "passes/precision/fp32_region.h"
#include "passes/simplify/simplify.h"
#include "passes/surgery/lookup.h"
#include "passes/surgery/piece_builder.h"
#include "pipeline/delivery.h"
#include "pipeline/loading.h"
#include "pipeline/staged_parts.h"

namespace onnxsmith {
namespace {

double work_in(const Graph& graph, const NpuLimits& limits) {
  double work = 0;
  for (const Node& node : graph) work += work_of(node, limits);
  return work;
}

void require_sizes(const Graph& graph, const NpuLimits& limits) {
  for (const Value* input : graph.inputs()) {
    const auto is_open = [&](Dim dim) { return limits.largest(dim) == INT64_MAX; };
    if (!input->facts.shape || std::ranges::any_of(*input->facts.shape, is_open))
      refuse("the NPU needs every size, and '{}' is {}; pin it with --shape or --dim", input->name,
             to_string(declare_tensor(input->type(), input->facts.shape)));
  }
}

/// The values on a mask's way to a Softmax, which are meant to be out of range.
ValueSet mask_fills(Graph& graph, const Fp32Region& region) {
  Values pending;
  for (const Node& node : graph) {
    if (node.is("Softmax") || node.is("LogSoftmax")) pending.push_back(node.input(0));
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
  if (options.npu.compiles || options.npu.splits_by_itself()) require_sizes(*model.graph, limits_);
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

void NpuPreparation::find_overflows(const Calibrator& calibrate, OptimizeResult& result) {
  Ranges ranges = calibrate();
  result.npu->rescaled_streams = std::ssize(rescale_hot_streams(rewriter_, ranges));
  if (result.npu->rescaled_streams > 0) ranges = calibrate();
  result.npu->is_measured = ranges.failure.empty();
  if (!ranges.failure.empty())
    result.warnings.push_back("what overflows fp16 could not be measured: " + ranges.failure);
  const HalfOptions half;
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
    if (peak > largest_half)
      overflows_.push_back(
          {&node, Misfit::Effect::Overflows, text("a value reaches {:.3g}, and fp16 ends at {}", peak, largest_half)});
  }
  if (!overflows_.empty() && options_.npu.cuts.empty())
    result.warnings.push_back(text("the {} would overflow fp16 on the NPU; --split auto leaves it to the CPU",
                                   overflows_[0].node->describe()));
}

void NpuPreparation::finish(const Calibrator& calibrate, OptimizeResult& result) {
  Model& model = rewriter_.model();
  result.npu = {.before = before_, .is_split = !options_.npu.cuts.empty()};
  if (calibrate) find_overflows(calibrate, result);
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
  StagedParts staged(model, options_, files_of(options_, source));
  const double work = work_in(*model.graph, limits_);
  for (size_t i = 0; i < pieces.size(); ++i) {
    const double share =
        work > 0 ? work_in(*pieces[i].model.graph, limits_) / work : 1.0 / static_cast<double>(pieces.size());
    const auto written = staged.add(pieces[i].model, is_on_npu[i] ? "npu" : "cpu");
    result.npu->parts.push_back({written.path, is_on_npu[i], written.statistics.nodes, share});
  }
  if (!std::ranges::contains(is_on_npu, true)) result.warnings.emplace_back("no part is for the NPU");
  result.output = options_.output / parts_file_name;
  if (conclude(options_.verify ? staged.verify(std::move(plan), runtime) : Verification{}, options_, result))
    staged.publish();
}

}  // namespace onnxsmith
