#include "passes/quantize/int8_spellings.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/token_demand.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// The operand of a sole binary node beside a number, if that is near `number`.
Value* beside(const Value* result, std::string_view kind, double number) {
  const Node* node = sole_producer(result, kind);
  for (const size_t side : {1, 0}) {
    if (!node || (side == 0 && kind == "Div")) break;
    const bool is_it = std::abs(constant_scalar(node->input(side)).value_or(0) - number) < 1e-6 * number;
    if (is_it && same_shape(node->input(1 - side), result)) return node->input(1 - side);
  }
  return nullptr;
}

/// x * Clip(x + 3, 0, 6) / 6, as exporters write it before opset 14.
bool raise_hard_swish(Node& last, Rewriter& rewriter) {
  const size_t side = last.input(0)->constant() ? 0 : 1;
  const double factor = constant_scalar(last.input(side)).value_or(0);
  const bool takes_sixth = last.is("Div") ? side == 1 && factor == 6 : std::abs(6 * factor - 1) < 1e-6;
  const Node* product = takes_sixth ? sole_producer(last.input(1 - side), "Mul") : nullptr;
  for (Value* x : product ? product->inputs() : Values{}) {
    const Node* clip = sole_producer(other_operand(*product, x), "Clip");
    if (!clip || !clip->input(1) || !clip->input(2) || constant_scalar(clip->input(1)) != 0.0 ||
        constant_scalar(clip->input(2)) != 6.0 || beside(clip->input(0), "Add", 3) != x ||
        !same_shape(x, last.output()))
      continue;
    Value* gate = rewriter.emit("HardSigmoid", {x}, {Attribute::of_float("alpha", 1.0F / 6)});
    return rewriter.replace(last.output(), rewriter.emit("Mul", {x, gate}));
  }
  return false;
}

/// The constant vector that a sole Add puts on an operand of a plain MultiHeadAttention.
Value* bias_on(const Node& attention, size_t index) {
  const Value* operand = attention.input(index);
  const Node* add = operand && operand->rank() == 3 ? sole_producer(operand, "Add") : nullptr;
  if (!add || attention.input(3) || attention.input(6) || attention.has_used_extra_outputs()) return nullptr;
  const auto is_bias = [&](const Value* x) {
    return x->constant() && x->type() == ElementType::Float && x->facts.shape == Dims{operand->facts.shape->back()} &&
           same_shape(other_operand(*add, x), operand) && all_finite(*x->constant());
  };
  const auto found = std::ranges::find_if(add->inputs(), is_bias);
  return found == add->inputs().end() ? nullptr : *found;
}

/// A bias on the keys adds the same to all scores of a query, which the softmax takes off again.
bool drop_key_bias(Node& attention, Rewriter& rewriter) {
  const Value* bias = bias_on(attention, 1);
  return bias && rewriter.set_input(attention, 1, other_operand(*attention.input(1)->producer(), bias));
}

/// The weights of a query sum to 1, so a bias on the values comes out whole, and can join that of the next layer.
bool move_value_bias(Node& attention, Rewriter& rewriter) {
  const Value* bias = bias_on(attention, 2);
  Value* result = attention.output();
  // Dropping padded tokens leaves the other rows as they are.
  if (const Node* packing = sole_reader(result, "GatherND"); packing && moves_token_rows(*packing))
    result = packing->output();
  const Node* product = bias ? sole_reader(result, "MatMul") : nullptr;
  const Tensor* weights = product ? product->input(1)->constant() : nullptr;
  Node* sum = weights && weights->rank() == 2 ? product->output()->only_reader() : nullptr;
  if (!sum || std::ranges::count(sum->inputs(), product->output()) != 1) return false;
  // The inputs before a fused norm's bias are its gain and its shift.
  const bool is_norm = sum->is("com.microsoft::SkipLayerNormalization") && sum->input(4);
  if (!is_norm && !sum->is_any({"Add", "Sum"})) return false;
  const auto next = std::find_if(sum->inputs().begin() + (is_norm ? 4 : 0), sum->inputs().end(), [&](const Value* x) {
    return x->constant() && x->constant()->dims() == Ints{weights->dims()[1]};
  });
  if (next == sum->inputs().end()) return false;
  std::vector<double> total = (*next)->constant()->doubles();
  const std::vector<double> factors = bias->constant()->doubles();
  constexpr int64_t rows_at_once = 64;
  WeightMatrix(*weights, "").for_each_tile(0, weights->dims()[1], rows_at_once, [&](const WeightMatrix::Tile& tile) {
    for (int64_t r = 0; r < tile.rows; ++r) {
      for (int64_t c = 0; c < tile.columns; ++c)
        total[tile.column + c] += factors[tile.row + r] * tile.values[r * tile.stride + c];
    }
  });
  rewriter.set_input(*sum, next - sum->inputs().begin(),
                     rewriter.constant(Tensor::from_doubles(ElementType::Float, {std::ssize(total)}, total)));
  // It holds other numbers now, and must not be compared with the original's.
  for (Value* changed : {attention.output(), product->output()})
    changed->name += changed->name.empty() ? "" : "_unbiased";
  return rewriter.set_input(attention, 2, other_operand(*attention.input(2)->producer(), bias));
}

/// A ConvTranspose with stride s is s convolutions whose results alternate, along each axis.
class SubpixelConvolution {
 public:
  SubpixelConvolution(const Node& node, const Tensor& weights)
      : node_(node),
        weights_(weights),
        axes_(weights.rank() - 2),
        strides_(node.ints_or("strides", Ints(axes_, 1))),
        pads_(node.ints_or("pads", Ints(2 * axes_, 0))),
        extra_(node.ints_or("output_padding", Ints(axes_, 0))) {}

  bool fits() const {
    const auto is_one = [](int64_t each) { return each == 1; };
    if (axes_ < 1 || axes_ > 2 || node_.int_or("group", 1) != 1 ||
        !std::ranges::all_of(node_.ints_or("dilations"), is_one) || node_.attribute("output_shape") ||
        node_.string_or("auto_pad", "NOTSET") != "NOTSET" || std::ssize(strides_) != axes_ ||
        std::ssize(pads_) != 2 * axes_ || std::ssize(extra_) != axes_ || std::ranges::min(pads_) < 0 ||
        std::ranges::min(strides_) < 1 || strides_.front() != strides_.back())
      return false;
    for (int64_t a = 0; a < axes_; ++a) {
      if (strides_[a] > weights_.dims()[a + 2] || surplus(a) < 0) return false;
    }
    return !node_.input(2) || node_.input(2)->constant();
  }

  Value* emit(Rewriter& rewriter) const {
    const Builder b(rewriter);
    const int64_t channels = weights_.dims()[1];
    // Positions that would be cut off whole are not computed.
    Ints pads(2 * axes_);
    for (int64_t a = 0; a < axes_; ++a) {
      pads[a] = taps(a) - 1 - skipped(a, pads_[a]);
      pads[a + axes_] = taps(a) - 1 - skipped(a, surplus(a));
    }
    Value* bias = node_.input(2)
                      ? rewriter.constant(concatenated(std::vector(phases(), *node_.input(2)->constant()), 0).loaded())
                      : nullptr;
    Value* kernel = node_.graph().add_constant(rearranged(), node_.input(1)->name);
    Value* y = b("Conv", {node_.input(0), kernel, bias}, {Attribute::of_ints("pads", pads)});
    y->producer()->name = node_.name;
    if (phases() > 1 && axes_ == 2) y = b("DepthToSpace", {y}, {Attribute::of_int("blocksize", strides_[0])});
    if (phases() > 1 && axes_ == 1)
      y = b.reshape(b.transpose(b.reshape(y, {0, phases(), channels, -1}), {0, 2, 3, 1}), {0, channels, -1});
    for (int64_t a = 0; a < axes_; ++a) {
      const int64_t start = pads_[a] - skipped(a, pads_[a]) * strides_[a];
      const int64_t end = surplus(a) - skipped(a, surplus(a)) * strides_[a];
      if (start > 0 || end > 0) y = b.slice(y, a + 2, start, end > 0 ? -end : INT64_MAX);
    }
    return y;
  }

 private:
  int64_t phases() const { return element_count(strides_).value(); }
  int64_t taps(int64_t axis) const { return (weights_.dims()[axis + 2] + strides_[axis] - 1) / strides_[axis]; }
  /// What the convolutions give beyond the end of the result.
  int64_t surplus(int64_t axis) const {
    return taps(axis) * strides_[axis] - weights_.dims()[axis + 2] + pads_[axis + axes_] - extra_[axis];
  }
  int64_t skipped(int64_t axis, int64_t cut) const { return std::min(cut / strides_[axis], taps(axis) - 1); }

  /// [phase, output channel, input channel, tap], with the taps reversed.
  Tensor rearranged() const {
    const Ints& dims = weights_.dims();
    Tensor kernel = weights_;
    Ints split{dims[0], dims[1]};
    for (int64_t a = 0; a < axes_; ++a) {
      std::vector<Tensor> parts;
      for (int64_t tap = taps(a) - 1; tap >= 0; --tap) {
        Ints missing = kernel.dims();
        const int64_t length = std::min(strides_[a], dims[a + 2] - tap * strides_[a]);
        missing[a + 2] = strides_[a] - length;
        parts.push_back(sliced(kernel, a + 2, tap * strides_[a], length));
        if (length < strides_[a]) parts.push_back(Tensor::filled(kernel.type(), missing, 0));
      }
      kernel = concatenated(parts, a + 2);
      split.append_range(Ints{taps(a), strides_[a]});
    }
    Ints merged{phases() * dims[1], dims[0]};
    for (int64_t a = 0; a < axes_; ++a) merged.push_back(taps(a));
    const Ints order = axes_ == 1 ? Ints{3, 1, 0, 2} : Ints{3, 5, 1, 0, 2, 4};
    return in_scratch_file(transposed(kernel.loaded().reshaped(split), order).reshaped(merged));
  }

  const Node& node_;
  Tensor weights_;
  int64_t axes_;
  Ints strides_;
  Ints pads_;
  Ints extra_;
};

}  // namespace

Rules int8_spelling_rules(const QuantizeOptions& options, const Selection& selection) {
  const auto as_convolution = [&](Node& node, Rewriter& rewriter) {
    const Tensor* weights = node.input(1)->constant();
    // Very few filters are no work, and give the model's results.
    constexpr int64_t fewest_filters = 4;
    if (!weights || weights->rank() < 3 || weights->type() != ElementType::Float || weights->count() == 0 ||
        weights->dims()[1] < fewest_filters || node.input(1)->uses().size() > 1 || !options.takes(node) ||
        !selection.selects(node, *weights))
      return false;
    const SubpixelConvolution convolution(node, *weights);
    return convolution.fits() && rewriter.replace(node.output(), convolution.emit(rewriter));
  };
  // A kernel with a scale for each row cannot add a bias, so each one costs a pass.
  if (!options.has_static_scales())
    return {{spelling_rule, {"com.microsoft::MultiHeadAttention"}, Exactness::Rounding, drop_key_bias},
            {spelling_rule, {"com.microsoft::MultiHeadAttention"}, Exactness::Rounding, move_value_bias}};
  return {{spelling_rule, {"ConvTranspose"}, Exactness::Rounding, as_convolution},
          {spelling_rule, {"Div", "Mul"}, Exactness::Rounding, raise_hard_swish}};
}

}  // namespace onnxsmith
