#include "verify/layer_comparison.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>

#include "analysis/data_flow.h"
#include "ops/traits.h"
#include "tensor/lazy_ops.h"
#include "verify/comparison.h"
#include "verify/loss.h"

namespace onnxsmith {
namespace {

struct Sketch {
  /// Of the elements with random signs. Two tensors are about as far apart as these.
  std::array<double, 64> sums{};
  /// The sum of squares around the mean.
  double spread = 0;
};

struct Layer {
  Value* value;
  Tensor tensor;
  std::optional<Sketch> sketch;
};

Sketch sketch_of(const Tensor& tensor) {
  Sketch sketch;
  std::vector<double> elements = tensor.doubles();
  std::ranges::replace_if(elements, [](double x) { return !std::isfinite(x); }, 0);
  const double mean = std::ranges::fold_left(elements, 0.0, std::plus{}) / static_cast<double>(elements.size());
  uint64_t state = 1;
  for (const double element : elements) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    sketch.sums[state >> 58U] += (state >> 57U) % 2 == 0 ? element : -element;
    sketch.spread += (element - mean) * (element - mean);
  }
  return sketch;
}

/// Relative to their spread: 0 for equal ones, and about 1 for unrelated ones.
double gap_between(Layer& a, Layer& b) {
  for (Layer* layer : {&a, &b}) {
    if (!layer->sketch) layer->sketch = sketch_of(layer->tensor);
  }
  double gap = 0;
  for (const auto [x, y] : std::views::zip(a.sketch->sums, b.sketch->sums)) gap += (x - y) * (x - y);
  const double spread = a.sketch->spread + b.sketch->spread;
  return spread == 0 ? 1 : std::sqrt(gap / spread);
}

std::vector<Layer> layers_in(const Model& model, const Capture& capture) {
  std::vector<Layer> layers;
  for (Value* value : layer_values(model)) {
    if (capture.tensors.contains(value)) layers.push_back({value, capture.tensors.at(value)});
  }
  return layers;
}

class Aligner {
 public:
  Aligner(std::vector<Layer> reference, std::vector<Layer>& candidate) : reference_(std::move(reference)) {
    for (Layer& layer : reference_) {
      by_name_.emplace(layer.value->name, &layer);
      if (is_float(layer.tensor.type())) by_count_[layer.tensor.count()].first.push_back(&layer);
    }
    size_t namesakes = 0;
    size_t fitting = 0;
    for (Layer& layer : candidate) {
      if (is_float(layer.tensor.type())) by_count_[layer.tensor.count()].second.push_back(&layer);
      const auto found = by_name_.find(layer.value->name);
      if (found == by_name_.end() || layer.value->is_output()) continue;
      ++namesakes;
      fitting += found->second->tensor.dims() == layer.tensor.dims() ? 1 : 0;
    }
    // Two exports number their tensors alike without meaning the same by it.
    shares_names_ = namesakes > 0 && 5 * fitting >= 4 * namesakes;
  }

  Layer* namesake(const Layer& layer) const {
    const auto found = by_name_.find(layer.value->name);
    if (found == by_name_.end()) return nullptr;
    const bool are_outputs = layer.value->is_output() && found->second->value->is_output();
    return are_outputs || (shares_names_ && found->second->tensor.dims() == layer.tensor.dims()) ? found->second
                                                                                                 : nullptr;
  }

  /// Each of the two must be about the nearest to the other: neighbours along a residual stream are close too.
  Layer* lookalike(Layer& layer) {
    constexpr double farthest = 0.5;
    const auto& [theirs, ours] = by_count_[layer.tensor.count()];
    if (theirs.empty() || !is_float(layer.tensor.type()) || only_moves_data(*layer.value->producer())) return nullptr;
    Layer* best = std::ranges::min(theirs, {}, [&](Layer* other) { return gap_between(layer, *other); });
    const double gap = gap_between(layer, *best);
    const auto is_nearer = [&](Layer* rival) { return gap_between(*rival, *best) < gap / 2; };
    return gap < farthest && std::ranges::none_of(ours, is_nearer) ? best : nullptr;
  }

  /// After a gross fault nothing looks alike, but the same operators still follow.
  Layer* successor(Layer& layer) {
    const Node& node = *layer.value->producer();
    std::vector<Layer*> fitting;
    for (const Value* input : node.inputs()) {
      const auto partner = partners.find(input);
      for (const Use use : partner == partners.end() ? std::span<const Use>{} : partner->second->uses()) {
        const auto other =
            use.node->is(node.kind()) && use.node->output() ? by_name_.find(use.node->output()->name) : by_name_.end();
        if (other != by_name_.end() && other->second->tensor.dims() == layer.tensor.dims())
          fitting.push_back(other->second);
      }
    }
    if (fitting.empty() || node.outputs().size() > 1 || shares_names_) return nullptr;
    return std::ranges::min(fitting, {}, [&](Layer* other) { return gap_between(layer, *other); });
  }

  /// The reference's value for each of the candidate's that has one so far.
  std::unordered_map<const Value*, const Value*> partners;

 private:
  std::vector<Layer> reference_;
  std::map<std::string, Layer*> by_name_;
  std::map<int64_t, std::pair<std::vector<Layer*>, std::vector<Layer*>>> by_count_;
  bool shares_names_ = true;
};

LayerPair measure_pair(const Layer& wanted, const Layer& got, bool is_by_name, double tolerance) {
  const Tensor aligned = is_by_name ? wanted.tensor : wanted.tensor.reshaped(got.tensor.dims());
  const Difference difference = compare_outputs({{"", {aligned}}}, {{"", {got.tensor}}}, Precisions::Different)[0];
  LayerPair pair{wanted.value->name, got.value->name, got.value->producer()->kind(), got.tensor.dims(), is_by_name};
  pair.error = difference.fault.empty() ? difference.error : HUGE_VAL;
  pair.relative_error = difference.fault.empty() ? difference.relative_error : HUGE_VAL;
  pair.is_same = difference.is_within(tolerance);
  const auto as_floats = [](const Tensor& tensor) {
    return has_float_kernels(tensor.type()) ? tensor
                                            : Tensor::from_doubles(ElementType::Float, tensor.dims(), tensor.doubles());
  };
  pair.peak = magnitude_of(as_floats(aligned)).peak;
  Distance distance;
  if (aligned.count() == got.tensor.count()) distance.add(as_floats(aligned), as_floats(got.tensor));
  pair.cosine = aligned.count() == got.tensor.count() ? distance.cosine() : 0;
  return pair;
}

}  // namespace

Values layer_values(const Model& model) {
  const DataFlow flow(model);
  Values values;
  const std::function<void(const Graph&)> collect = [&](const Graph& graph) {
    for (const Node& node : graph) {
      for (const Graph* inner : node.subgraphs()) collect(*inner);
      std::ranges::copy_if(node.outputs(), std::back_inserter(values), [&](const Value* output) {
        return output && !output->uses().empty() && is_numeric(output->type()) &&
               (flow.is_data(output) || output->is_output());
      });
    }
  };
  collect(*model.graph);
  return values;
}

LayerComparison compare_layers(const Model& reference, const Capture& wanted, const Model& candidate,
                               const Capture& got, double tolerance) {
  std::vector<Layer> layers = layers_in(candidate, got);
  Aligner aligner(layers_in(reference, wanted), layers);
  LayerComparison result{.input_set = describe(wanted.sample)};
  for (const Value* input : candidate.graph->inputs()) {
    const auto same = std::ranges::find(reference.graph->inputs(), input->name, &Value::name);
    if (same != reference.graph->inputs().end()) aligner.partners[input] = *same;
  }
  Values paired;
  ValueSet agreeing;
  for (Layer& layer : layers) {
    const Layer* named = aligner.namesake(layer);
    const Layer* other = named ? named : aligner.lookalike(layer);
    if (other == nullptr) other = aligner.successor(layer);
    result.unpaired += other ? 0 : 1;
    if (other == nullptr) continue;
    if (result.pairs.emplace_back(measure_pair(*other, layer, named, tolerance)).is_same) agreeing.insert(layer.value);
    paired.push_back(layer.value);
    aligner.partners[layer.value] = other->value;
  }
  // A difference that has vanished further on is one of spelling, like the fill of a mask.
  const NodeSet suspects =
      ancestors_of(candidate.graph->outputs(), [&](const Value* value) { return agreeing.contains(value); });
  const auto is_suspect = [&](const Value* value) {
    const Node* node = value->producer();
    while (node->graph().owner()) node = node->graph().owner();
    return !agreeing.contains(value) && suspects.contains(node);
  };
  if (const auto first = std::ranges::find_if(paired, is_suspect); first != paired.end())
    result.parting = first - paired.begin();
  return result;
}

}  // namespace onnxsmith
