#include "execute/measure_ranges.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/packer.h"
#include "execute/emulation.h"
#include "execute/runnable.h"
#include "execute/segment_runner.h"
#include "ops/schema.h"
#include "ops/traits.h"
#include "passes/expand/expand.h"
#include "rewrite/match.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr ElementType fp32 = ElementType::Float;
constexpr ElementType fp16 = ElementType::Float16;

/// One figure for the parent process, where values and nodes have the same addresses.
struct Reading {
  enum class Of : uint8_t { Value, Stored, Loss };
  Of what = Of::Value;
  const Value* value = nullptr;
  const Node* node = nullptr;
  double figure = 0;
};

/// Adds to a model the nodes that show what fp16 would do, and expands what the CPU cannot run. No edit is finished
/// here, since that would remove them as dead.
class Probes {
 public:
  explicit Probes(Rewriter& rewriter) : rewriter_(rewriter) {
    std::vector<Node*> nodes;
    for_each_graph(*rewriter.model().graph, [&](Graph& graph) {
      for (Value* input : graph.inputs()) watch_value(input, input);
      for (Node& node : graph) nodes.push_back(&node);
    });
    for (Node* node : nodes) instrument(*node);
  }

  /// Returns the model's outputs, and keeps the figures only if the run succeeds.
  Runs run(Runtime& runtime, std::span<const Feeds> given, uint64_t budget) {
    std::vector<Feeds> feeds;
    for (const Feeds& each : given) feeds.push_back(with_input_types(each, rewriter_.model()));
    std::unordered_map<const Value*, Magnitude> seen;
    Watch watch{{}, [&](const Value& value, const Tensor& tensor) { seen[&value].include(magnitude_of(tensor)); }};
    for (const Probe& probe : probes_) watch.values[probe.watched] = 0;
    auto outputs = run_in_segments(runtime, rewriter_.model(), feeds, budget, watch);
    for (const auto& [reading, watched, exact] : probes_) {
      if (!seen.contains(watched)) continue;
      double figure = seen[watched].peak;
      if (watched->type() == fp16 && seen[watched].not_finite > 0) figure = INFINITY;
      if (exact && figure > 0) figure /= seen[exact].peak;
      if (exact && seen[watched].not_finite > seen[exact].not_finite) figure = INFINITY;
      readings.emplace_back(reading).figure = figure;
    }
    return outputs;
  }

  std::vector<Reading> readings;

 private:
  struct Probe {
    Reading reading;
    const Value* watched;
    /// For a loss, `watched` is the error in this.
    const Value* exact = nullptr;
  };

  void watch_value(const Value* original, const Value* watched) {
    if (original && watched && original->type() == fp32) probes_.push_back({{Reading::Of::Value, original}, watched});
  }

  Value* rounded(Value* value) { return emit_cast(rewriter_, emit_cast(rewriter_, value, fp16), fp32); }

  /// The node's first output when its operands are rounded; null where that tells nothing. Sums of many products
  /// average rounding errors out, and would double the time.
  Value* emit_twin(const Node& node) {
    const auto slots = float_slots(node, rewriter_.model().opsets, fp32, fp16);
    if (!slots || !slots->outputs[0] || only_moves_data(node) || applies_weights(node) || is_random(node))
      return nullptr;
    Values inputs = node.inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (slots->inputs[i] && i != score_bias_input(node) && !is_weights(node, i)) inputs[i] = rounded(inputs[i]);
    }
    Node& twin = rewriter_.emit_node(node.kind(), inputs, node.attributes, 0);
    for (const Value* output : node.outputs()) {
      if (Value* copy = twin.add_output(output != nullptr)) copy->facts = output->facts;
    }
    const Values expanded = expand(twin, [&](Value* stored) { return rounded(stored); });
    if (expanded.empty()) return twin.output();
    twin.graph().erase(twin);
    return expanded[0];
  }

  Values expand(const Node& node, const Stores& stores) {
    return needs_expansion(node) || stores_inner_values(node) ? emit_expansion(node, rewriter_, stores) : Values{};
  }

  void instrument(Node& node) {
    if (node.outputs().empty()) return;
    rewriter_.move_to(*node.next());
    Value* twin = emit_twin(node);
    const Values expanded = expand(node, [&](Value* stored) {
      if (has_float_kernels(stored->type())) probes_.push_back({{Reading::Of::Stored, nullptr, &node}, stored});
      return stored;
    });
    const Values outputs = expanded.empty() ? node.outputs() : expanded;
    for (size_t i = 0; i < outputs.size(); ++i) {
      watch_value(node.output(i), outputs[i]);
      if (!expanded.empty() && node.output(i) && outputs[i]) node.output(i)->replace_uses_with(outputs[i]);
    }
    if (twin)
      probes_.push_back({{Reading::Of::Loss, nullptr, &node}, rewriter_.emit("Sub", {twin, outputs[0]}), outputs[0]});
    if (!expanded.empty()) node.graph().erase(node);
  }

  Rewriter& rewriter_;
  std::vector<Probe> probes_;
};

std::string measure_in_process(Runtime& runtime, Rewriter& rewriter, const InputSource& inputs, uint64_t budget,
                               const Progress& progress) {
  replace_double_cosines(rewriter);
  Probes probes(rewriter);
  int runs = 0;
  const Trials trials = run_trials(inputs, [&](std::span<const Feeds> feeds) {
    progress("measuring ranges", 1 - 1.0 / ++runs);
    return probes.run(runtime, feeds, budget);
  });
  std::string failure = trials.done.empty() ? trials.why_none() : "";
  return Packer()(failure, probes.readings).bytes();
}

}  // namespace

Ranges measure_ranges(Runtime& runtime, Rewriter& rewriter, const InputSource& inputs, const MemoryLimit& limit,
                      const Progress& progress) {
  const uint64_t budget = segment_budget(limit);
  const std::string version = runtime.version();
  const Ending ending = run_in_sandbox(
      [&](const Progress& report) {
        trade_memory_for_speed(limit);
        return measure_in_process(runtime, rewriter, inputs, budget, report);
      },
      limit, progress);
  if (!ending.answer) return {.failure = ending.failure("the model", version)};
  Ranges ranges;
  std::vector<Reading> readings;
  Packer{*ending.answer}(ranges.failure.text, readings);
  for (const auto& [what, value, node, figure] : readings) {
    using enum Reading::Of;
    double& highest =
        what == Value ? ranges.peaks[value] : (what == Stored ? ranges.stored_peaks[node] : ranges.losses[node]);
    highest = std::max(highest, figure);
  }
  return ranges;
}

}  // namespace onnxsmith
