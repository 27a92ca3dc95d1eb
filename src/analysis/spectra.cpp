#include "analysis/spectra.h"

#include <algorithm>
#include <deque>
#include <ranges>

#include "ops/operands.h"
#include "ops/traits.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

bool is_transform(const Node& node) { return node.is_any({"Conv", "MatMul", "Gemm", "Einsum", "STFT", "DFT"}); }

/// No trained layer is without negative weights.
bool is_filter_bank(const Node& node) {
  constexpr int64_t most_read = int64_t{1} << 20U;
  return is_transform(node) && std::ranges::any_of(node.inputs() | std::views::take(2), [](const Value* input) {
           const Tensor* bank = input ? input->constant() : nullptr;
           return bank && has_float_kernels(bank->type()) && bank->rank() > 1 && bank->count() <= most_read &&
                  std::ranges::all_of(bank->doubles(), [](double weight) { return weight >= 0; });
         });
}

bool takes_magnitude(const Node& node) {
  return node.is_any({"Abs", "ReduceL2", "ReduceSumSquare"}) || (node.is("Mul") && node.input(0) == node.input(1)) ||
         (node.is("Pow") && constant_scalar(node.input(1)) == 2);
}

bool keeps_proportions(const Node& node) {
  return carries_tensors(node) || node.is_any({"Add", "Cast", "Clip", "Div", "Max", "Min", "Mul", "Pad", "Pow", "Sqrt",
                                               "Sub", "Sum", "Where", "ReduceSum", "ReduceMean"});
}

/// Where a value comes from if it crosses the edge of a subgraph.
Values across_control_flow(const Value& value) {
  const Node* owner = value.producer() ? value.producer() : value.graph().owner();
  if (!owner || owner->subgraphs().empty()) return {};
  if (!value.producer()) {
    const Values& inputs = value.graph().inputs();
    return {owner->input(std::ranges::find(inputs, &value) - inputs.begin())};
  }
  const size_t index =
      std::ranges::find(owner->outputs(), &value) - owner->outputs().begin() + (owner->is("Loop") ? 1 : 0);
  Values sources;
  for (const Graph* inner : owner->subgraphs()) {
    if (index < inner->outputs().size()) sources.push_back(inner->outputs()[index]);
  }
  return sources;
}

/// Empty unless the way back from the logarithm has a filter bank, or magnitudes of a transform.
RawValues way_to(const Node& logarithm) {
  constexpr size_t longest = 256;
  /// From the logarithm backwards.
  enum class Stage : uint8_t { Magnitudes, Spectrum, Waveform };
  RawValues way;
  bool is_spectrum = false;
  std::deque<std::pair<const Value*, Stage>> pending{{logarithm.input(0), Stage::Magnitudes}};
  for (; !pending.empty() && way.size() < longest; pending.pop_front()) {
    auto [value, stage] = pending.front();
    if (!value || value->constant() || (is_known(value->type()) && !is_float(value->type()))) continue;
    if (!way.try_emplace(value, RawValue::Need::Decades, stage == Stage::Magnitudes).second) continue;
    if (stage == Stage::Waveform) continue;
    Values sources = across_control_flow(*value);
    if (const Node* step = value->producer(); step && sources.empty()) {
      if (stage == Stage::Magnitudes && takes_magnitude(*step)) {
        stage = Stage::Spectrum;
      } else if (stage == Stage::Magnitudes && is_filter_bank(*step)) {
        is_spectrum = true;
      } else if (stage == Stage::Spectrum && is_transform(*step)) {
        is_spectrum = true;
        stage = Stage::Waveform;
      } else if (!keeps_proportions(*step)) {
        continue;
      }
      sources = step->inputs();
    }
    for (const Value* source : sources) pending.emplace_back(source, stage);
  }
  return is_spectrum ? way : RawValues{};
}

}  // namespace

bool carries_tensors(const Node& node) {
  return only_moves_data(node) ||
         node.is_any({"ConcatFromSequence", "SequenceAt", "SequenceConstruct", "SequenceInsert", "SplitToSequence"});
}

RawValues find_spectra(const Model& model) {
  RawValues found;
  for_each_node(*model.graph, [&](const Node& node) {
    if (node.is("Log")) found.merge(way_to(node));
  });
  return found;
}

}  // namespace onnxsmith
