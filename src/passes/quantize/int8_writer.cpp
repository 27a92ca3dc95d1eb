// The operators that read int8 weights.

#include <algorithm>

#include "base/text.h"
#include "passes/quantize/int8_weights.h"
#include "passes/quantize/integer_scores.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using enum Int8Layer::Form;

constexpr const char* integer_product = "com.microsoft::MatMulIntegerToFloat";

bool is_bias_for(const Value* value, int64_t columns) {
  return value && value->constant() && value->constant()->dims() == Ints{columns};
}

class Writer {
 public:
  Writer(Rewriter& rewriter, const std::vector<Int8Layer>& layers, const Int8Calibration& calibration,
         const QuantizeOptions& options, const Selection& selection)
      : rewriter_(rewriter),
        b_(rewriter),
        options_(options),
        selection_(selection),
        wanted_(wanted_in_integers(layers, options, selection)),
        score_products_(find_score_products(rewriter.model(), layers, options, selection)),
        activations_(rewriter, calibration.ranges, options),
        rows_(rewriter),
        weights_(rewriter, calibration, options) {
    for (const Int8Layer& layer : layers) {
      for (const Use use : layer.readers) layer_of_[{use.node, use.index}] = &layer;
    }
  }

  QuantizedValues run() {
    // A subgraph comes after the graph whose values it reads.
    std::vector<Node*> nodes;
    for_each_node(*rewriter_.model().graph, [&](Node& node) { nodes.push_back(&node); });
    for (const auto step : {&Writer::write, &Writer::shield}) {
      for (Node* node : nodes) {
        if (!node->is_erased())
          rewriter_.edit("quantize", Exactness::Lossy, *node, [&] { return (this->*step)(*node); });
      }
    }
    auto sources = weights_.sources();
    sources.append_range(activations_.rounded());
    for (RowLevels rows : rounded_rows_)
      sources.emplace_back(rows.levels, FloatSource{.kind = FloatSource::Kind::Activation});
    // The check finds them by their names, which sibling subgraphs could otherwise share.
    std::map<std::string, int> namesakes;
    std::unordered_set<const Value*> named;
    for (const auto& [value, source] : sources) {
      if (!named.insert(value).second) continue;
      std::string& name = value->name;
      if (name.empty()) name = "levels";
      if (const int count = ++namesakes[name]; count > 1 || name == "levels") name += text("_{}", count);
    }
    return sources;
  }

 private:
  const Int8Layer* layer_at(const Node& node, size_t index) const {
    const auto found = layer_of_.find({&node, index});
    return found == layer_of_.end() ? nullptr : found->second;
  }

  bool shield(Node& node) { return activations_.shield_float_layer(node); }

  bool write(Node& node) {
    if (const Int8Layer* table = layer_at(node, 0)) return write_lookup(node, *table);
    if (score_products_.contains(&node)) return round_score_operands(node, rewriter_, activations_);
    const Int8Layer* layer = layer_at(node, 1);
    const Int8Layer* recurrence = layer_at(node, 2);
    if (!layer && !recurrence) {
      const bool is_wanted =
          std::ranges::any_of(node.outputs(), [&](const Value* each) { return wanted_.contains(each); });
      return is_wanted && has_integer_form(node, options_) && !selection_.excludes(node) &&
             write_in_integers(node, rewriter_, activations_, options_);
    }
    if (layer && recurrence && layer->form == Dynamic && recurrence->form == Dynamic) return write_lstm(node);
    const bool is_static = layer && layer->form == Static && activations_.has_levels(node.input(0));
    if (is_static && node.is("Conv") && options_.has_post_ops && may_give_floats(node))
      return write_qdq_inputs(node, *layer);
    if (is_static && node.is("Conv") && write_rounding_layer(node, *layer)) return true;
    if (is_static && feeds_integers(node) && write_rounding_layer(node, *layer)) return true;
    if (node.is_any({"MatMul", "Gemm"}) && layer->form != WeightsOnly) return write_product(node, *layer, is_static);
    for (const size_t index : {1, 2}) {
      if (layer_at(node, index))
        rewriter_.set_input(node, index, weights_.dequantized(*layer_at(node, index), {&node, index}));
    }
    return true;
  }

  /// Only the rows that are looked up become floats.
  bool write_lookup(Node& node, const Int8Layer& table) {
    Value* rows = b_("Gather", {weights_.levels(table, {&node, 0}), node.input(1)});
    rows->producer()->name = node.name;
    Value* scales = b_("Gather", {weights_.scales(table, {table.weights.dims()[1], 1}), node.input(1)});
    return activations_.replace(node.output(), weights_.times_scales(rows, scales));
  }

  bool write_lstm(Node& node) {
    const int64_t directions = weights_behind(node.input(1)).value().stored.dims()[0];
    const Ints by_gate{directions, layer_at(node, 1)->weights.dims()[1] / directions};
    Values operands{weights_.matrix(*layer_at(node, 1), directions), weights_.matrix(*layer_at(node, 2), directions)};
    for (const size_t index : {1, 2})
      operands.append_range(Values{weights_.scales(*layer_at(node, index), by_gate), weights_.zero_points(by_gate)});
    const Values outputs = emit_integer_lstm(node, operands, rewriter_);
    for (size_t i = 0; i < node.outputs().size(); ++i) {
      if (node.output(i) && !node.output(i)->uses().empty()) activations_.replace(node.output(i), outputs[i]);
    }
    return true;
  }

  /// Whether a plain Gemm's result goes to static layers only, so that it need never be in floats.
  bool feeds_integers(const Node& node) const {
    const Node* activation = fusable_activation(node.output());
    const auto is_static = [&](Use use) {
      return use.index == 0 && layer_at(*use.node, 1) && layer_at(*use.node, 1)->form == Static;
    };
    return node.is("Gemm") && node.float_or("alpha", 1) == 1 && node.float_or("beta", 1) == 1 &&
           std::ranges::all_of((activation ? activation : &node)->output()->uses(), is_static);
  }

  bool may_give_floats(const Node& layer) const {
    // Without a bias in between, OpenVINO folds what one reader does to the result into that of the others.
    const bool has_bias = layer.input(2) && uniform_value(layer.input(2)) != 0.0;
    if (!has_bias && !layer.output()->only_reader()) return false;
    const Node* activation = fusable_activation(layer.output());
    return !wanted_.contains((activation ? activation : &layer)->output());
  }

  /// For a layer whose result stays in float.
  bool write_qdq_inputs(Node& node, const Int8Layer& layer) {
    rewriter_.set_input(node, 0, activations_.dequantize(activations_.levels_of(node.input(0))));
    return rewriter_.set_input(node, 1, weights_.dequantized(layer, {&node, 1}));
  }

  /// A Conv or a Gemm from integers to integers.
  bool write_rounding_layer(Node& node, const Int8Layer& layer) {
    const int64_t columns = layer.weights.dims()[1];
    const auto grid = activations_.result_grid(node);
    const auto stored_bias = weights_behind(node.input(2), 1);
    if (!grid || (node.input(2) &&
                  (!stored_bias || stored_bias->stored.dims() != Ints{columns} || !all_finite(stored_bias->stored))))
      return false;
    const Levels x = activations_.levels_of(node.input(0));
    const std::vector<double> numbers = stored_bias ? stored_bias->stored.doubles() : std::vector<double>{};
    if (stored_bias) weights_.fit_bias(layer, numbers, x.scale);
    const bool has_integer_bias = stored_bias && !options_.has_float_biases;
    const auto [bias, steps] =
        has_integer_bias ? weights_.integer_bias(layer, numbers, x.scale) : std::pair(node.input(2), Tensor());
    if (options_.is_standard) {
      Value* floats = has_integer_bias
                          ? b_("DequantizeLinear", {bias, rewriter_.constant(steps)}, {Attribute::of_int("axis", 0)})
                          : bias;
      const Values operands{activations_.dequantize(x), weights_.dequantized(layer, {&node, 1}), floats};
      return activations_.finish(node, b_(node.kind(), operands, node.attributes), *grid);
    }
    const bool convolves = node.is("Conv");
    Values operands = activations_.operands(x);
    operands.append_range(Values{convolves ? weights_.levels(layer, {&node, 1}) : weights_.matrix(layer),
                                 weights_.scales(layer, {columns}), weights_.zero_points({columns})});
    const Values result = activations_.operands(*grid);
    operands.append_range(std::span(result).subspan(1));
    operands.insert(convolves ? operands.end() : operands.end() - 2, bias);
    return activations_.finish(
        node, convolves ? b_("QLinearConv", operands, node.attributes) : b_("com.microsoft::QGemm", operands), *grid);
  }

  bool write_product(Node& node, const Int8Layer& layer, bool is_static) {
    const auto times = [&](Value* x, const char* factor) {
      return x && node.float_or(factor, 1) != 1 ? b_("Mul", {x, b_.number(x, node.float_or(factor, 1))}) : x;
    };
    Value* bias = node.float_or("beta", 1) == 0 ? nullptr : times(node.input(2), "beta");
    if (is_static && options_.is_standard) return write_qdq_inputs(node, layer);
    const int64_t columns = layer.weights.dims()[1];
    const auto addition = bias ? std::nullopt : addition_to(node, columns);
    if (is_static && node.float_or("alpha", 1) == 1) {
      if (is_bias_for(bias, columns)) return activations_.replace(node.output(), static_product(node, layer, bias));
      if (addition) return write_with_addition(node, layer, *addition);
    }
    Value* product = is_static ? static_product(node, layer, nullptr) : dynamic_product(node, layer);
    product = b_.plus(times(product, "alpha"), bias);
    const bool is_gelu = addition && addition->node->is("com.microsoft::BiasGelu");
    if (!addition || (!addition->skip && !is_gelu) || options_.is_standard)
      return activations_.replace(node.output(), product);
    // The runtime would fuse an Add into the slower BiasGelu or SkipLayerNormalization.
    rewriter_.move_to(*addition->node);
    Value* sum = b_("Sub", {b_.plus(product, addition->skip), negated(addition->bias)});
    return activations_.replace(addition->node->output(), is_gelu ? b_("com.microsoft::Gelu", {sum}) : sum);
  }

  Value* static_product(const Node& node, const Int8Layer& layer, Value* bias, bool is_negated = false) {
    Levels levels = activations_.levels_of(node.input(0));
    levels.scale *= is_negated ? -1 : 1;
    const Values x = activations_.operands(levels);
    Value* product =
        b_(integer_product, {x[0], weights_.matrix(layer), x[1], weights_.scales(layer, {layer.weights.dims()[1]}),
                             x[2], weights_.zero_point_if_needed(), is_negated ? negated(bias) : bias});
    product->producer()->name = node.name;
    return product;
  }

  Value* negated(const Value* bias) const {
    return bias ? rewriter_.constant(scaled(*bias->constant(), {-1}, 1)) : nullptr;
  }

  /// What the one reader of a product's result adds to it.
  struct Addition {
    Node* node;
    Value* bias;
    /// Null unless it is a residual sum.
    Value* skip;
  };

  static std::optional<Addition> addition_to(const Node& product, int64_t columns) {
    Node* reader = product.output()->only_reader();
    if (!reader || !reader->is_any({"Add", "Sum", "com.microsoft::BiasGelu", "com.microsoft::FastGelu"}))
      return std::nullopt;
    Values rest = reader->inputs();
    if (std::erase(rest, product.output()) != 1) return std::nullopt;
    const auto bias = std::ranges::find_if(rest, [&](const Value* each) { return is_bias_for(each, columns); });
    if (bias == rest.end() || rest.size() > 2) return std::nullopt;
    return Addition{reader, *bias, rest.size() == 2 ? rest[bias == rest.begin() ? 1 : 0] : nullptr};
  }

  /// The kernel adds a bias for free, and a Gelu without one takes half the time. A residual sum is a Sum only to keep
  /// the runtime from fusing it with its norm, which a Sub does too, in half the time.
  bool write_with_addition(const Node& node, const Int8Layer& layer, const Addition& addition) {
    const auto& [reader, bias, skip] = addition;
    Value* y = static_product(node, layer, bias, skip != nullptr);
    rewriter_.move_to(*reader);
    if (skip) y = b_("Sub", {skip, y});
    if (!domain_of(reader->kind()).empty())
      y = b_(reader->is("com.microsoft::BiasGelu") ? "com.microsoft::Gelu" : reader->kind(), {y});
    return activations_.replace(reader->output(), y);
  }

  /// The kernel would scale a bias by the rows' scales too, so it gets none.
  Value* dynamic_product(const Node& node, const Int8Layer& layer) {
    const RowLevels x =
        rows_.levels_of(node.int_or("transA", 0) != 0 ? b_.transpose(node.input(0), {1, 0}) : node.input(0));
    rounded_rows_.push_back(x);
    Value* levels = weights_.matrix(layer);
    Value* scales = weights_.scales(layer, {layer.weights.dims()[1]});
    Value* zero = weights_.zero_point_if_needed();
    Value* product = options_.is_standard
                         ? b_("MatMulInteger", {x.levels, levels, x.zero, zero})
                         : b_(integer_product, {x.levels, levels, b_.number(scales, 1), scales, x.zero, zero});
    product->producer()->name = node.name;
    if (options_.is_standard) product = b_("Mul", {b_.cast(product, ElementType::Float), scales});
    return b_("Mul", {product, x.scales});
  }

  Rewriter& rewriter_;
  Builder b_;
  const QuantizeOptions& options_;
  const Selection& selection_;
  std::unordered_set<const Value*> wanted_;
  std::unordered_set<const Node*> score_products_;
  std::map<std::pair<const Node*, size_t>, const Int8Layer*> layer_of_;
  StaticActivations activations_;
  RowQuantizer rows_;
  std::vector<RowLevels> rounded_rows_;
  Int8Weights weights_;
};

}  // namespace

QuantizedValues write_int8_layers(Rewriter& rewriter, const std::vector<Int8Layer>& layers,
                                  const Int8Calibration& calibration, const QuantizeOptions& options,
                                  const Selection& selection) {
  return Writer(rewriter, layers, calibration, options, selection).run();
}

}  // namespace onnxsmith
