#include "analysis/raw_values.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "analysis/spectra.h"
#include "ops/operands.h"
#include "ops/schema.h"
#include "ops/traits.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using Need = RawValue::Need;

bool is_op(const Node& node, std::initializer_list<std::string_view> operators) {
  return std::ranges::contains(operators, op_type_of(node.kind()));
}

bool is_product(const Node& node) {
  return is_op(node, {"Conv", "ConvTranspose", "NhwcConv", "MatMul", "FusedMatMul", "Gemm", "Einsum", "STFT", "DFT"});
}

/// Of the first operand.
bool keeps_scale(const Node& node) {
  return only_moves_data(node) || (node.kind().starts_with("Reduce") && !node.is("ReduceLogSum")) ||
         is_op(node, {"Abs",
                      "AveragePool",
                      "Cast",
                      "CastLike",
                      "Clip",
                      "Col2Im",
                      "Compress",
                      "CumSum",
                      "Dropout",
                      "GlobalAveragePool",
                      "GlobalMaxPool",
                      "LpPool",
                      "MaxPool",
                      "Neg",
                      "Pad",
                      "Pow",
                      "Reciprocal",
                      "Resize",
                      "ReverseSequence",
                      "Sqrt",
                      "Trilu",
                      "Upsample"});
}

bool squares(const Node& node) {
  return (node.is("Pow") && constant_scalar(node.input(1)).value_or(0) > 1) || node.is("ReduceSumSquare") ||
         (node.is("Mul") && node.input(0) == node.input(1));
}

int64_t long_axes(const Value& value) {
  return std::ranges::count_if(value.facts.shape.value_or(Dims{}), [](Dim dim) { return dim != Dim(1); });
}

/// Whether constant factors shrink an operand so much that it must be large, as after a norm was folded into them.
bool expects_large_operand(const Node& node, const Value* factors) {
  constexpr double shrinks = 0x1p-10;
  constexpr double uneven = 0x1p-7;
  constexpr int64_t most_read = int64_t{1} << 20U;
  const Tensor* tensor = factors ? factors->constant() : nullptr;
  if (!tensor || !has_float_kernels(tensor->type()) || tensor->count() == 0 || tensor->count() > most_read)
    return false;
  const std::vector<double> numbers = tensor->doubles();
  if (node.is("Div")) return std::ranges::any_of(numbers, [](double x) { return std::abs(x) * shrinks >= 1; });
  // Each feature has a scale of its own.
  const bool is_matrix = node.is_any({"MatMul", "Gemm"}) && tensor->rank() == 2 && factors == node.input(1);
  const bool is_by_row = is_matrix && node.int_or("transB", 0) == 0;
  const int64_t features = is_matrix ? tensor->dims()[is_by_row ? 0 : 1] : 1;
  std::vector<double> peaks(node.is("Mul") && long_axes(*node.input(0)) <= 2 && tensor->count() < 256 ? tensor->count()
                                                                                                      : features);
  for (size_t i = 0; i < numbers.size(); ++i) {
    double& peak = peaks[is_by_row ? i / tensor->dims()[1] : i % peaks.size()];
    peak = std::max(peak, std::abs(numbers[i]));
  }
  const double limit = std::max(shrinks, is_matrix ? std::ranges::max(peaks) * uneven : 0);
  return std::ranges::any_of(peaks, [&](double peak) { return peak > 0 && peak <= limit; });
}

/// Whether it scales what is left after a mean was taken off that is far larger.
bool standardizes_narrowly(const Node& node) {
  constexpr double far = 32;
  const Node* shift = node.is_any({"Mul", "Div"}) ? node.input(0)->producer() : nullptr;
  const Tensor* means = shift && shift->is_any({"Add", "Sub"}) ? shift->input(1)->constant() : nullptr;
  const Tensor* factors = means ? node.input(1)->constant() : nullptr;
  if (!factors || means->count() == 0 || factors->count() == 0) return false;
  const auto offsets = means->doubles();
  const auto scales = factors->doubles();
  for (size_t i = 0; i < std::max(offsets.size(), scales.size()); ++i) {
    const double scale = scales[i % scales.size()];
    if (std::abs(offsets[i % offsets.size()] * (node.is("Div") ? 1 / scale : scale)) > far) return true;
  }
  return false;
}

class Search {
 public:
  explicit Search(const Model& model) : graph_(*model.graph) {
    for (const Value* input : graph_.inputs()) {
      const ElementType type = input->type();
      if (!input->initializer && (is_float(type) || (is_integer(type) && bits_of(type) > 8))) add(input, {});
    }
    visit(graph_);
  }

  RawValues result(const RawValues& spectra) const {
    auto all_ends = ends_;
    for (const Value* value : order_) {
      if (spectra.contains(value)) all_ends.emplace_back(value, Need::Decades);
    }
    std::unordered_set<const Value*> from_networks;
    walk_back(joints_, [&](const Value* value) { return from_networks.insert(value).second; });
    for (const Value* value : order_) {
      if (std::ranges::any_of(traces_.at(value).sources,
                              [&](const Value* each) { return from_networks.contains(each); }))
        from_networks.insert(value);
    }
    RawValues found;
    for (const auto& [end, need] : all_ends) {
      if (need <= Need::Range && from_networks.contains(end)) continue;
      walk_back({end}, [&](const Value* value) {
        const auto [known, is_new] = found.try_emplace(value, need, traces_.at(value).is_squared);
        return std::exchange(known->second.need, std::max(known->second.need, need)) < need || is_new;
      });
    }
    found.insert(spectra.begin(), spectra.end());
    keep_carried_state(found);
    return found;
  }

 private:
  /// How a value follows from the inputs.
  struct Trace {
    std::vector<const Value*> sources;
    int products = 0;
    /// A bias or an activation has come after a product.
    bool is_layer_result = false;
    /// The products since then.
    int later_layers = 0;
    bool is_squared = false;
    /// It may have been rooted since, as the magnitudes of a spectrum are.
    bool follows_square = false;
    bool is_inverse = false;
  };

  template <class Visit>
  void walk_back(std::vector<const Value*> pending, Visit is_new) const {
    while (!pending.empty()) {
      const Value* value = pending.back();
      pending.pop_back();
      if (is_new(value)) pending.append_range(traces_.at(value).sources);
    }
  }

  /// A streaming model hands a piece of its input back, to be fed again.
  void keep_carried_state(RawValues& found) const {
    RawValues moved = found;
    for (const Value* value : order_) {
      const Trace& trace = traces_.at(value);
      const auto source = std::ranges::find_if(trace.sources, [&](const Value* each) { return moved.contains(each); });
      if (source == trace.sources.end() || trace.products > 0) continue;
      const Node* step = value->producer();
      if (step && (only_moves_data(*step) || step->is("If"))) moved.emplace(value, moved.at(*source));
    }
    for (const Value* output : graph_.outputs()) {
      if (!moved.contains(output) || !is_traced(output)) continue;
      walk_back({output}, [&](const Value* value) { return found.emplace(value, moved.at(output)).second; });
    }
  }

  bool is_traced(const Value* value) const { return traces_.contains(value); }

  void add(const Value* value, Trace trace) {
    traces_.emplace(value, std::move(trace));
    order_.push_back(value);
  }

  Trace joined(const std::vector<const Value*>& sources) const {
    Trace trace{sources};
    for (const Value* source : sources) {
      const Trace& each = traces_.at(source);
      trace.products = std::max(trace.products, each.products);
      trace.is_layer_result |= each.is_layer_result;
      trace.later_layers = std::max(trace.later_layers, each.later_layers);
      trace.is_squared |= each.is_squared;
      trace.follows_square |= each.follows_square;
      trace.is_inverse |= each.is_inverse;
    }
    return trace;
  }

  void hand_on(std::vector<const Value*> from, const Value* to) {
    if (to && std::ranges::any_of(from, [&](const Value* each) { return hidden_.contains(each); })) hidden_.insert(to);
    std::erase_if(from, [&](const Value* each) { return !is_traced(each); });
    if (to && !from.empty()) add(to, joined(from));
  }

  void visit_control_flow(const Node& node) {
    std::vector<std::vector<const Value*>> results(node.outputs().size());
    for (const Graph* inner : node.subgraphs()) {
      for (size_t i = 0; i < inner->inputs().size(); ++i) hand_on({node.input(i)}, inner->inputs()[i]);
      visit(*inner);
      const size_t first = node.is("Loop") ? 1 : 0;
      for (size_t i = 0; i < results.size() && first + i < inner->outputs().size(); ++i)
        results[i].push_back(inner->outputs()[first + i]);
    }
    for (size_t i = 0; i < results.size(); ++i) hand_on(results[i], node.output(i));
  }

  void visit(const Graph& graph) {
    for (const Node& node : graph) {
      if (!node.subgraphs().empty()) {
        visit_control_flow(node);
        continue;
      }
      // Noise has the scale that it is given.
      if (is_random(node) && !node.is("Dropout")) continue;
      std::vector<const Value*> raw;
      for (size_t i = 0; i < node.inputs().size(); ++i) {
        // The other operands of a layout are sizes and indices.
        const bool is_data = i == 0 || node.is("Concat") || !keeps_scale(node);
        if (is_data && is_traced(node.input(i))) raw.push_back(node.input(i));
      }
      const auto is_hidden = [&](const Value* input) { return hidden_.contains(input); };
      const bool reads_hidden = std::ranges::any_of(node.inputs(), is_hidden);
      const std::optional<Trace> trace = raw.empty() ? std::nullopt : step(node, raw, reads_hidden);
      const bool gives_sum = op_type_of(node.kind()).starts_with("Skip") && !raw.empty() && !reads_hidden;
      const bool looks_up = is_weights(node, 0) || is_op(node, {"EmbedLayerNormalization"});
      if (looks_up || (only_moves_data(node) && reads_hidden && raw.empty() && reads_only_rows(node)))
        looked_up_.insert(node.output());
      for (const Value* output : node.outputs()) {
        if (output && trace && (is_float(output->type()) || carries_tensors(node))) {
          add(output, *trace);
          if (trace->follows_square && !trace->is_layer_result) ends_.emplace_back(output, Need::Range);
        } else if (output && gives_sum && output != node.output()) {
          add(output, joined(raw));
        } else if (output && is_float(output->type()) && (reads_hidden || looks_up || !raw.empty())) {
          hidden_.insert(output);
        }
      }
    }
  }

  bool reads_only_rows(const Node& node) const {
    return std::ranges::all_of(
        node.inputs(), [&](const Value* input) { return !hidden_.contains(input) || looked_up_.contains(input); });
  }

  /// What the node needs of its raw operands, if it removes their scale.
  std::optional<Need> need_of(const Node& node, const std::vector<const Value*>& raw, const Trace& trace) const {
    if (is_op(node, {"Log", "ReduceLogSum"})) return Need::Decades;
    const bool is_threshold =
        is_op(node, {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "ThresholdedRelu", "Shrink", "Sign"});
    if (domain_of(node.kind()) == "ai.onnx.ml" || is_threshold || (trace.products == 0 && standardizes_narrowly(node)))
      return Need::Digits;
    if (is_op(node, {"Asinh", "Softsign"})) return Need::Range;
    if (op_type_of(node.kind()).ends_with("Normalization") || op_type_of(node.kind()).ends_with("GroupNorm"))
      return Need::Range;
    const bool is_ratio =
        raw.size() == 2 &&
        (node.is("Div") || (node.is("Mul") && traces_.at(raw[0]).is_inverse != traces_.at(raw[1]).is_inverse));
    const bool is_scaling = (node.is_any({"Mul", "Div"}) || is_product(node)) && raw.size() == 1 && trace.products == 0;
    if (is_ratio ||
        (is_scaling && expects_large_operand(node, node.input(node.is("Div") || raw[0] == node.input(0) ? 1 : 0))))
      return Need::Range;
    return std::nullopt;
  }

  /// The trace of the node's results, if they keep the scale of its raw operands.
  std::optional<Trace> step(const Node& node, const std::vector<const Value*>& raw, bool reads_hidden) {
    // Resampling, pre-emphasis, a Fourier transform and a filter bank, and one to spare.
    constexpr int most_products = 5;
    constexpr int most_later_layers = 2;
    Trace trace = joined(raw);
    // Integers become samples or features only when they are converted.
    if (!is_float(raw[0]->type()))
      return carries_tensors(node) || node.is("Cast") ? std::optional(trace) : std::nullopt;

    const bool adds = is_op(node, {"Add", "Sub", "Sum", "BiasAdd"});
    const auto other_has = [&](int64_t axes) {
      return std::ranges::any_of(
          node.inputs(), [&](const Value* input) { return input && input->constant() && long_axes(*input) >= axes; });
    };
    // Numeric features keep their scale beside the embeddings of categories.
    const bool joins =
        adds || (node.is("Concat") && !reads_only_rows(node)) || op_type_of(node.kind()).starts_with("Skip");
    const bool adds_table = adds && trace.products > 0 && other_has(2);
    const bool is_residual = joins && !node.is("Concat") && raw.size() > 1 && trace.later_layers > 0;
    if (is_fused_attention(node) || (joins && reads_hidden) || adds_table || is_residual ||
        (is_product(node) && reads_hidden && !node.is("Conv"))) {
      joints_.append_range(raw);
      // The scale of a spectrum survives an offset that was computed.
      if (!adds || !trace.is_squared) return std::nullopt;
    }
    if (const auto need = need_of(node, raw, trace)) {
      if (trace.later_layers > 0 && *need == Need::Digits) return std::nullopt;
      for (const Value* each : raw) ends_.emplace_back(each, trace.later_layers > 0 ? Need::RangeThroughLayers : *need);
      // A scaled value may be on its way to a logarithm.
      if (raw.size() > 1 || (!node.is_any({"Mul", "Div"}) && !is_product(node))) return std::nullopt;
    }
    if (is_product(node)) {
      trace.later_layers += trace.is_layer_result ? 1 : 0;
      if (trace.later_layers > most_later_layers || ++trace.products > most_products) return std::nullopt;
      const Tensor* bias =
          node.input(2) && !node.is_any({"STFT", "DFT", "Einsum"}) ? node.input(2)->constant() : nullptr;
      trace.is_layer_result |= bias && has_float_kernels(bias->type()) && magnitude_of(*bias).peak > 0;
    } else if (adds || is_op(node, {"Relu", "LeakyRelu", "PRelu", "Elu", "HardSwish", "Mish", "Swish"}) ||
               node.kind().ends_with("Gelu")) {
      trace.is_layer_result |= trace.products > 0 && !trace.is_squared && (!adds || other_has(1));
    } else if (node.is_any({"Mul", "Div"})) {
      // A gate, as in a spelled-out GELU, keeps the scale of a layer's result.
      if (reads_hidden && !trace.is_squared && trace.products == 0) return std::nullopt;
      trace.is_layer_result |= reads_hidden && !trace.is_squared;
    } else if (!keeps_scale(node) && !carries_tensors(node) &&
               !node.is_any({"Max", "Min", "Mean", "Where", "ScatterND", "ScatterElements"})) {
      return std::nullopt;
    }
    const double exponent = node.is("Pow") ? constant_scalar(node.input(1)).value_or(1) : 1;
    trace.is_squared = squares(node) || (trace.is_squared && !node.is("Sqrt") && exponent >= 1);
    trace.follows_square |= trace.is_squared;
    trace.is_inverse ^= node.is("Reciprocal") || exponent < 0 || (node.is("Div") && raw[0] == node.input(1));
    return trace;
  }

  const Graph& graph_;
  std::unordered_map<const Value*, Trace> traces_;
  std::vector<const Value*> order_;
  /// Floats that depend on inputs or tables, at a scale that the model has set.
  std::unordered_set<const Value*> hidden_;
  /// Those of them that are rows of tables.
  std::unordered_set<const Value*> looked_up_;
  /// Raw values that meet hidden ones.
  std::vector<const Value*> joints_;
  std::vector<std::pair<const Value*, Need>> ends_;
};

}  // namespace

RawValues find_raw_values(const Model& model) { return Search(model).result(find_spectra(model)); }

}  // namespace onnxsmith
