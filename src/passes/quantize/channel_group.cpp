#include "passes/quantize/channel_group.h"

#include <algorithm>

#include "analysis/token_demand.h"
#include "rewrite/match.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

bool is_scalable(const Value* value) {
  return value->constant() && value->type() == ElementType::Float && can_rearrange(*value->constant());
}

/// Whether a constant has one number for each channel of `like`, and enlarges nothing.
bool is_per_channel(const Value* constant, const ChannelGroup::Member& like) {
  const int64_t axis = like.axis - (like.value->rank() - constant->rank());
  return is_scalable(constant) && axis >= 0 && axis < constant->rank() &&
         (*like.value->facts.shape)[like.axis] == constant->constant()->count() &&
         constant->constant()->dims()[axis] == constant->constant()->count();
}

int64_t channel_axis(const Node& layer, const Value* value) { return layer.is("Conv") ? 1 : value->rank() - 1; }

bool is_norm(const Node& node) {
  return node.is_any({"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"});
}

/// Whether the node works within each channel of axis 1, and scales as its input does.
bool keeps_channels(const Node& node) {
  const Value* x = node.input(0);
  const Value* y = node.output();
  if (!x || !y || x->rank() < 2 || y->rank() < 2 || node.has_used_extra_outputs()) return false;
  const bool has_same_channels =
      std::ranges::equal(std::span(*x->facts.shape).first(2), std::span(*y->facts.shape).first(2));
  if (node.is("Resize")) return has_same_channels && node.float_or("extrapolation_value", 0) == 0;
  if (node.is("ReduceMean"))
    return std::ranges::all_of(reduced_axes(node).value_or(Ints{0}), [](int64_t axis) { return axis > 1; });
  return has_same_channels && node.is_any({"MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool", "Flatten",
                                           "Reshape", "Squeeze", "Unsqueeze"});
}

/// The inputs that scale with the first output, channel by channel.
std::vector<size_t> scaling_inputs(const Node& node, int64_t axis) {
  if (node.is_any({"Relu", "LeakyRelu", "PRelu"}) && same_shape(node.input(0), node.output())) return {0};
  if (axis == 1 && keeps_channels(node)) return {0};
  if (node.is("com.microsoft::MultiHeadAttention")) {
    const bool is_plain = node.input(2) && node.input(2)->rank() == 3 && !node.input(3) && !node.input(7);
    return is_plain && axis == 2 && !node.has_used_extra_outputs() ? std::vector<size_t>{2} : std::vector<size_t>{};
  }
  if (node.is_any({"Add", "Sub"})) return {0, 1};
  if (!node.is("Mul") || node.input(0) == node.input(1)) return {};
  // Of a gate and what it lets through, the second comes from a layer, or is the larger.
  const auto merit = [&](const Value* x) {
    return std::pair(!x->constant() && same_shape(x, node.output()),
                     x->producer() && x->producer()->is_any({"Conv", "MatMul", "Gemm", "Add", "Relu"}));
  };
  return {merit(node.input(1)) > merit(node.input(0)) ? size_t{1} : size_t{0}};
}

class Flood {
 public:
  explicit Flood(const Node& layer) {
    Value* x = layer.input(0);
    const int64_t axis = channel_axis(layer, x);
    group_.channels = x->rank() >= 2 ? (*x->facts.shape)[axis].constant().value_or(0) : 0;
    group_.is_closed = group_.channels > 0;
    join(x, axis);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows
    for (size_t next = 0; next < group_.members.size(); ++next) {
      const ChannelGroup::Member member = group_.members[next];
      if (!follow_producer(member)) group_.is_closed = false;
      for (const Use use : member.value->uses()) {
        if (!follow_use(use, member.axis)) group_.is_closed = false;
      }
    }
  }

  ChannelGroup take() { return std::move(group_); }

 private:
  void join(Value* value, int64_t axis) {
    const bool fits = value->rank() > axis && axis >= 0 && value->type() == ElementType::Float &&
                      (*value->facts.shape)[axis] == group_.channels;
    if (fits && axes_.try_emplace(value, axis).second) group_.members.push_back({value, axis});
    if (!fits || axes_.at(value) != axis) group_.is_closed = false;
  }

  bool join_rows(Value* moved, const ChannelGroup::Member& known) {
    join(moved, moved->rank() - 1);
    return known.axis == known.value->rank() - 1;
  }

  bool follow_producer(const ChannelGroup::Member& member) {
    Node* node = member.value->producer();
    if (!node || node->output() != member.value) return false;
    const bool is_layer = has_own_weights(*node);
    if (is_layer || is_norm(*node)) {
      if (member.axis != channel_axis(*node, member.value)) return false;
      // A bias is laid out as the channels of a matrix are.
      const auto is_vector = [&](const Value* x) { return is_scalable(x) && has_trailing_shape(x, {group_.channels}); };
      group_.makers.push_back({node, 1});
      if (node->input(2)) group_.makers.push_back({node, 2});
      return (is_layer || is_vector(node->input(1))) && (!node->input(2) || is_vector(node->input(2)));
    }
    if (moves_token_rows(*node)) return join_rows(node->input(0), member);
    const std::vector<size_t> inputs = scaling_inputs(*node, member.axis);
    for (const size_t i : inputs) {
      if (node->input(i)->constant()) {
        group_.makers.push_back({node, i});
        if (!is_per_channel(node->input(i), member)) return false;
      } else if (inputs.size() > 1 && node->input(i)->rank() != member.value->rank()) {
        return false;
      } else {
        join(node->input(i), member.axis);
      }
    }
    return !inputs.empty();
  }

  bool follow_use(Use use, int64_t axis) {
    Node& node = *use.node;
    if (node.is_any({"Shape", "Size"})) return true;
    if (use.index == 0 && has_own_weights(node)) {
      group_.readers.push_back(&node);
      return axis == channel_axis(node, node.input(0));
    }
    if (use.index == 0 && moves_token_rows(node)) return join_rows(node.output(), {node.input(0), axis});
    if (!node.output() || !std::ranges::contains(scaling_inputs(node, axis), use.index)) return false;
    join(node.output(), axis);
    return true;
  }

  ChannelGroup group_;
  std::unordered_map<const Value*, int64_t> axes_;
};

void scale_constant(Rewriter& rewriter, Use use, std::vector<float> factors, int64_t run) {
  const Value* old = use.node->input(use.index);
  // The error budget and --exclude know a layer by the name of its weights.
  Value* scaled_constant = old->graph().add_constant(scaled(*old->constant(), std::move(factors), run), old->name);
  rewriter.set_input(*use.node, use.index, scaled_constant);
}

void multiply_rows(Rewriter& rewriter, Node& layer, const std::vector<float>& factors) {
  const Tensor& weights = *layer.input(1)->constant();
  const Ints& dims = weights.dims();
  if (!layer.is("Conv"))
    return scale_constant(rewriter, {&layer, 1}, factors, layer.int_or("transB", 0) != 0 ? 1 : dims[1]);
  const int64_t groups = layer.int_or("group", 1);
  std::vector<float> by_filter;
  for (int64_t filter = 0; filter < (groups == 1 ? 1 : dims[0]); ++filter)
    by_filter.append_range(std::span(factors).subspan(filter * groups / dims[0] * dims[1], dims[1]));
  scale_constant(rewriter, {&layer, 1}, std::move(by_filter), weights.count() / dims[0] / dims[1]);
}

std::vector<float> inverses_of(std::vector<float> factors) {
  for (float& factor : factors) factor = 1 / factor;
  return factors;
}

}  // namespace

bool has_own_weights(const Node& node) {
  const bool is_product =
      node.is_any({"MatMul", "Gemm"}) && node.input(1)->rank() == 2 && node.int_or("transA", 0) == 0;
  const bool is_convolution = node.is("Conv") && node.input(1)->rank() > 2;
  return (is_product || is_convolution) && is_scalable(node.input(1)) && node.input(1)->uses().size() == 1 &&
         node.input(1)->constant()->count() > 0;
}

ChannelGroup ChannelGroup::read_by(const Node& layer) { return Flood(layer).take(); }

void divide_channels(Rewriter& rewriter, const ChannelGroup& group, const std::vector<float>& factors) {
  for (const Use use : group.makers) {
    const Node& node = *use.node;
    const Tensor& constant = *node.input(use.index)->constant();
    const bool has_channels_first = use.index == 1 && (node.is("Conv") || node.int_or("transB", 0) != 0);
    scale_constant(rewriter, use, inverses_of(factors), has_channels_first ? constant.count() / group.channels : 1);
  }
  for (Node* reader : group.readers) multiply_rows(rewriter, *reader, factors);
  for (const auto& [value, axis] : group.members) {
    if (!value->name.empty()) value->name += "_smoothed";
  }
}

void divide_input(Rewriter& rewriter, const std::vector<Node*>& products, const std::vector<float>& factors) {
  const std::vector<float> inverses = inverses_of(factors);
  const auto bytes = std::as_bytes(std::span(inverses));
  Value* x = products[0]->input(0);
  Value* divided =
      rewriter.emit("Mul", {x, rewriter.constant(Tensor::from_bytes(ElementType::Float, {std::ssize(factors)},
                                                                    {bytes.begin(), bytes.end()}))});
  for (Node* product : products) {
    rewriter.set_input(*product, 0, divided);
    multiply_rows(rewriter, *product, factors);
  }
}

}  // namespace onnxsmith
