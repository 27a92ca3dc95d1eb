#include "verify/unrounding.h"

#include <algorithm>
#include <ranges>

#include "ops/traits.h"
#include "rewrite/builder.h"
#include "tensor/int8_ops.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr ElementType fp32 = ElementType::Float;

bool has_level_type(const Value* value) {
  return value && (value->type() == ElementType::Uint8 || value->type() == ElementType::Int8 ||
                   value->type() == ElementType::Uint16);
}

std::optional<size_t> weights_input(const Node& node) {
  const std::string_view op = op_type_of(node.kind());
  if (op == "Gather") return 0;
  if (op == "QLinearConv" || op == "QGemm") return 3;
  const bool is_layer =
      node.is_any({"MatMul", "Gemm", "Conv", "ConvTranspose", "LSTM", "GRU", "RNN", "MatMulInteger"}) ||
      op == "MatMulIntegerToFloat" || op == "DynamicQuantizeLSTM";
  return is_layer ? std::optional<size_t>(1) : std::nullopt;
}

class Unrounder {
 public:
  Unrounder(Rewriter& rewriter, const FloatSources& sources) : rewriter_(rewriter), b_(rewriter), sources_(sources) {}

  std::vector<LayerProbe> run() {
    std::vector<Node*> nodes;
    for_each_graph(*rewriter_.model().graph, [&](Graph& graph) {
      for (Node& node : graph) nodes.push_back(&node);
      nodes.push_back(&graph.sink());
    });
    for (Node* node : nodes) visit(*node);
    for (Node* node : replaced_ | std::views::reverse) {
      if (std::ranges::all_of(node->outputs(), [](const Value* each) { return !each || each->uses().empty(); }))
        node->graph().erase(*node);
    }
    return std::move(probes_);
  }

 private:
  const FloatSource* source_of(const Value* value, FloatSource::Kind kind) const {
    const auto found = value ? sources_.find(value->name) : sources_.end();
    return found != sources_.end() && found->second.kind == kind ? &found->second : nullptr;
  }

  void seed(Value* constant) {
    const FloatSource* source =
        constant && constant->constant() ? source_of(constant, FloatSource::Kind::Levels) : nullptr;
    if (!source || twins_.contains(constant)) return;
    Value* twin = constant->graph().add_constant(source->weights);
    twins_[constant] = twin;
    if (constant->type() == ElementType::Uint8) offsets_[constant] = 128;
    matrices_[constant] = source->name;
  }

  bool is_of_weights(const Node& node) const {
    const auto is_activation = [&](const Value* input) { return twins_.contains(input) && !matrices_.contains(input); };
    return matrices_.contains(node.input(0)) && std::ranges::none_of(node.inputs(), is_activation);
  }

  double offset_of(const Value* value) const { return offsets_.contains(value) ? offsets_.at(value) : 0; }

  Value* shifted(Value* x, double by) const { return by == 0 ? x : b_("Add", {x, rewriter_.scalar(fp32, by)}); }

  /// Any value as floats, without rounding where it has a twin. Levels count from `origin`.
  Value* exact(Value* value, double origin = 0) const {
    if (value == nullptr) return nullptr;
    const auto twin = twins_.find(value);
    if (twin == twins_.end()) return has_level_type(value) ? shifted(b_.cast(value, fp32), -origin) : value;
    const bool holds_levels = has_level_type(value) || matrices_.contains(value);
    return holds_levels ? shifted(twin->second, offset_of(value) - origin) : twin->second;
  }

  /// What the value would be in the shipped model, if the layers before it were exact.
  Value* rounded(Value* value) const {
    if (!twins_.contains(value) || matrices_.contains(value)) return value;
    if (has_level_type(value))
      return b_("QuantizeLinear", {exact(value), rewriter_.scalar(fp32, 1), rewriter_.scalar(value->type(), 0)});
    const Node* widening = value->made_by("DequantizeLinear");
    return widening ? b_(widening->kind(), {rounded(widening->input(0)), widening->input(1), widening->input(2)})
                    : exact(value);
  }

  /// Scales or zero points along an axis of `like`.
  Value* along(Value* vector, const Value* like, int64_t axis) const {
    if (vector->rank() != 1 || like->rank() < 1) return vector;
    Ints dims(like->rank() - normalize_axis(axis, like->rank()).value_or(0), 1);
    dims[0] = -1;
    return b_.reshape(vector, dims);
  }

  Value* real(Value* levels, Value* scale, Value* zero, int64_t axis = -1) const {
    const auto origin = zero ? uniform_value(zero) : 0;
    Value* x = exact(levels, origin.value_or(0));
    if (!origin) x = b_("Sub", {x, along(b_.cast(zero, fp32), levels, axis)});
    return scale ? b_("Mul", {x, along(exact(scale), levels, axis)}) : x;
  }
  Value* real_at(const Node& node, size_t first, int64_t axis = -1) const {
    return real(node.input(first), node.input(first + 1), node.input(first + 2), axis);
  }

  Value* levels(Value* x, const Node& node, size_t scale) {
    const auto zero = uniform_value(node.input(scale + 1));
    const double offset = offsets_[node.output()] = zero.value_or(0);
    x = b_("Div", {x, node.input(scale)});
    if (!zero) x = b_("Add", {x, b_.cast(node.input(scale + 1), fp32)});
    const FloatSource* source = source_of(node.output(), FloatSource::Kind::Activation);
    if (source && std::isfinite(source->clamp.low)) x = b_("Max", {x, b_.number(x, source->clamp.low - offset)});
    if (source && std::isfinite(source->clamp.high)) x = b_("Min", {x, b_.number(x, source->clamp.high - offset)});
    return x;
  }

  Values lstm(const Node& node) const {
    Values inputs(node.inputs().begin(), node.inputs().begin() + 8);
    for (Value*& input : inputs) input = twins_.contains(input) && !matrices_.contains(input) ? exact(input) : input;
    for (const size_t i : {1, 2}) {
      const auto by_gate = [&](size_t index) { return b_.unsqueeze(node.input(index), {1}); };
      inputs[i] = b_.transpose(real(inputs[i], by_gate(6 + 2 * i), by_gate(7 + 2 * i)), {0, 2, 1});
    }
    return rewriter_.emit_node("LSTM", inputs, node.attributes, node.outputs().size()).outputs();
  }

  /// Empty for a node that just reads floats.
  Values twins_of(const Node& node) {
    const std::string_view op = op_type_of(node.kind());
    if (op == "QuantizeLinear")
      return source_of(node.output(), FloatSource::Kind::Activation) ? Values{levels(exact(node.input(0)), node, 1)}
                                                                     : Values{};
    if (op == "DequantizeLinear") return {real_at(node, 0, node.int_or("axis", 1))};
    if (op == "MatMulInteger")
      return {b_("MatMul", {real(node.input(0), nullptr, node.input(2)), real(node.input(1), nullptr, node.input(3))})};
    if (op == "MatMulIntegerToFloat") {
      Value* x = real(node.input(0), node.input(2), node.input(4));
      return {b_.plus(b_("Mul", {b_("MatMul", {x, real(node.input(1), nullptr, node.input(5))}), node.input(3)}),
                      node.input(6))};
    }
    if (op == "QLinearConv" || op == "QGemm") {
      Value* stored = node.input(op == "QGemm" ? 6 : 8);
      Value* bias = stored ? b_("Mul", {exact(stored), b_("Mul", {node.input(1), node.input(4)})}) : nullptr;
      if (op == "QGemm") return {levels(b_.plus(b_("MatMul", {real_at(node, 0), real_at(node, 3)}), bias), node, 7)};
      return {levels(b_("Conv", {real_at(node, 0), real_at(node, 3, 0), bias}, node.attributes), node, 6)};
    }
    if (op == "DynamicQuantizeLSTM") return lstm(node);
    if (op.starts_with("QLinear")) {
      const bool joins = op == "QLinearConcat";
      Values inputs;
      for (size_t first = joins ? 2 : 0; first + 2 < node.inputs().size(); first += 3)
        inputs.push_back(real_at(node, first));
      return {levels(b_(std::string(op.substr(std::string_view("QLinear").size())), inputs, node.attributes), node,
                     joins ? 0 : node.inputs().size() - 2)};
    }
    const bool has_weights_only = !weights_input(node) || op == "Gather";
    if (op == "Cast" && twins_.contains(node.input(0)) && node.output()->type() == fp32) return {exact(node.input(0))};
    const bool moves_levels = has_level_type(node.input(0)) && has_level_type(node.output());
    if (!moves_levels && !(has_weights_only && is_of_weights(node))) return {};
    const bool keeps_origin =
        only_moves_data(node) || node.is_any({"MaxPool", "Resize"}) || (node.is("Pad") && node.input(2));
    const double origin = moves_levels && keeps_origin ? offset_of(node.input(0)) : 0;
    for (const Value* output : node.outputs()) offsets_[output] = origin;
    Values inputs = node.inputs();
    for (Value*& input : inputs) input = exact(input, origin);
    return rewriter_.emit_node(node.kind(), inputs, node.attributes, node.outputs().size()).outputs();
  }

  void visit(Node& node) {
    for (Value* input : node.inputs()) seed(input);
    const bool has_twins = std::ranges::any_of(node.inputs(), [&](const Value* each) { return twins_.contains(each); });
    if (!has_twins && !source_of(node.output(), FloatSource::Kind::Activation)) return;
    rewriter_.move_to(node);
    const auto weights = weights_input(node);
    const auto matrix = weights ? matrices_.find(node.input(*weights)) : matrices_.end();
    const Node* shipped = nullptr;
    if (matrix != matrices_.end()) {
      Values inputs = node.inputs();
      for (Value*& input : inputs) input = rounded(input);
      shipped = &rewriter_.emit_node(node.kind(), inputs, node.attributes, node.outputs().size());
    }
    const Values twins = twins_of(node);
    if (shipped) probe(node, *shipped, twins.empty() ? node.outputs() : twins, matrix->second);
    if (twins.empty()) {
      for (size_t i = 0; i < node.inputs().size(); ++i) {
        if (twins_.contains(node.input(i))) node.set_input(i, exact(node.input(i)));
      }
      return;
    }
    replaced_.push_back(&node);
    for (size_t i = 0; i < twins.size(); ++i) {
      if (node.output(i)) twins_[node.output(i)] = twins[i];
    }
    // What is made of weights alone is weights too.
    if (!shipped && is_of_weights(node)) matrices_[node.output()] = std::string(matrices_.at(node.input(0)));
  }

  void probe(Node& node, const Node& shipped, const Values& results, const std::string& matrix) {
    const size_t i = std::ranges::find_if(results, std::identity{}) - results.begin();
    // A zero point would make the error look small.
    const double offset = offset_of(node.output());
    const FloatSource* source = source_of(node.output(), FloatSource::Kind::Activation);
    const auto as_read = [&](Value* x) {
      const bool has_floor = source && std::isfinite(source->clamp.lowest_read);
      return has_floor ? b_("Max", {x, b_.number(x, source->clamp.lowest_read - offset)}) : x;
    };
    probes_.push_back({node.name.empty() ? matrix : node.name, matrix, as_read(results.at(i)),
                       as_read(shifted(b_.cast(shipped.output(i), fp32), -offset))});
  }

  Rewriter& rewriter_;
  Builder b_;
  const FloatSources& sources_;
  std::unordered_map<const Value*, Value*> twins_;
  /// What levels have more than their twins. Adding a zero point would cost small numbers most of their digits.
  std::unordered_map<const Value*, double> offsets_;
  /// The values that hold weights, with the names of those.
  std::unordered_map<const Value*, std::string> matrices_;
  std::vector<Node*> replaced_;
  std::vector<LayerProbe> probes_;
};

}  // namespace

std::vector<LayerProbe> remove_rounding(Rewriter& rewriter, const FloatSources& sources) {
  return Unrounder(rewriter, sources).run();
}

std::string saturating_layer(const Model& model, const FloatSources& sources) {
  std::string found;
  for_each_node(*model.graph, [&](const Node& node) {
    const auto first = node.is_any({"Gather", "ConvTranspose"}) ? std::nullopt : weights_input(node);
    const bool is_lstm = node.is("com.microsoft::DynamicQuantizeLSTM");
    for (size_t index = first.value_or(3); first && index <= (is_lstm ? 2 : *first); ++index) {
      const Value* value = node.input(index);
      bool is_by_column = node.int_or("transB", 0) != 0;
      for (; value->producer() && value->producer()->is_any({"DequantizeLinear", "Transpose"});
           value = value->producer()->input(0))
        is_by_column = is_by_column != value->producer()->is("Transpose");
      if (!value->constant() || value->type() != ElementType::Int8 || !sources.contains(value->name) ||
          sources.at(value->name).kind != FloatSource::Kind::Levels)
        continue;
      Tensor levels = *value->constant();
      const Ints dims = levels.dims();
      // [K, N], in the order in which the kernel adds the rows.
      if (is_lstm) {
        levels = transposed(levels, {1, 0, 2}).reshaped({dims[1], dims[0] * dims[2]});
      } else if (levels.rank() > 2) {
        const int64_t taps = levels.count() / dims[0] / dims[1];
        levels = transposed(levels.loaded().reshaped({dims[0], dims[1], taps}), {2, 1, 0})
                     .reshaped({taps * dims[1], dims[0]});
      } else if (is_by_column) {
        levels = transposed(levels, {1, 0});
      }
      if (found.empty() && can_saturate(levels)) found = node.name.empty() ? value->name : node.name;
    }
  });
  return found;
}

}  // namespace onnxsmith
