// Each token is copied once for each of its experts, and the copies are sorted by expert. Every expert then multiplies
// its own stretch of rows, which is mostly empty and then costs about a microsecond.

#include "importers/parts/experts.h"

#include <numeric>

#include "base/text.h"
#include "ops/private_ops.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using Linear = NetworkBuilder::Linear;

class ExpertsBuilder {
 public:
  ExpertsBuilder(const Experts& experts, DecoderLayer& layer)
      : experts_(experts),
        layer_(layer),
        net_(layer.net()),
        b_(net_.ops()),
        width_(layer.config().width),
        module_(net_.checkpoint().has(layer.path("block_sparse_moe.gate.weight")) ? "block_sparse_moe" : "mlp") {}

  Value* build(Value* x) {
    const int64_t chosen = experts_.chosen;
    Value* tokens = b_.reshape(x, {-1, width_});
    const auto [weights, choices] = route(tokens);
    Value* order = sort(b_.reshape(choices, {-1}));
    Value* rows = b_("Gather", {tokens, b_("Div", {order, b_.integer(chosen)})});
    rows = products(gated(products(rows, true)), false);
    Value* places = b_("ScatterElements", {order, order, b_.range(b_.size(order, 0))});
    Value* results = b_("Gather", {rows, b_.reshape(places, {-1, chosen})});
    return b_("Reshape", {b_("MatMul", {b_.unsqueeze(weights, {1}), results}), b_("Shape", {x})});
  }

 private:
  /// The weights and the numbers of each token's experts.
  std::pair<Value*, Value*> route(Value* tokens) {
    const bool is_clamped = experts_.clamped.has_value();
    Linear router = layer_.linear(module_ + (is_clamped ? ".router" : ".gate"), width_, experts_.count, is_clamped);
    router.module = layer_.path("moe.router");
    Value* scores = net_.apply(router, tokens);
    if (!experts_.normalizes) scores = b_("Softmax", {scores});
    const Node& best = net_.rewriter().emit_node("TopK", {scores, b_.ints({experts_.chosen})}, {}, 2);
    return {experts_.normalizes ? b_("Softmax", {best.output(0)}) : best.output(0), best.output(1)};
  }

  /// Where each of the sorted choices was.
  Value* sort(Value* choices) {
    const Node& sorted =
        net_.rewriter().emit_node("TopK", {choices, b_("Shape", {choices})}, {Attribute::of_int("largest", 0)}, 2);
    owners_ = sorted.output(0);
    Ints all(experts_.count);
    std::iota(all.begin(), all.end(), 0);
    Value* is_own = b_("Equal", {b_.unsqueeze(b_.ints(all), {1}), choices});
    lengths_ = b_("ReduceSum", {b_.cast(is_own, ElementType::Int64), b_.ints({1})}, {Attribute::of_int("keepdims", 0)});
    return sorted.output(1);
  }

  /// Checkpoints hold a tensor for each expert, under two sets of names, or one for all.
  Linear matrix(int64_t expert, bool widens) {
    Checkpoint& checkpoint = net_.checkpoint();
    const int64_t inputs = widens ? width_ : experts_.inner_width;
    const int64_t outputs = widens ? 2 * experts_.inner_width : width_;
    const std::string name = layer_.path(text("moe.experts.{}.{}", expert, stacked_name(widens)));
    if (const std::string all = stacked_path(widens); experts_.clamped || checkpoint.has(all)) {
      const Ints dims = experts_.clamped ? Ints{inputs, outputs} : Ints{outputs, inputs};
      const Tensor own = sliced(checkpoint.take(all, {experts_.count, dims[0], dims[1]}), 0, expert, 1).reshaped(dims);
      return {name, experts_.clamped ? transposed(own, {1, 0}) : own};
    }
    const std::string own = text("{}.experts.{}.", module_, expert);
    const auto linear = [&](const char* numbered, const char* named, int64_t count) {
      return layer_.linear(own + (module_ == "mlp" ? named : numbered), inputs, count, false);
    };
    if (!widens) return {name, linear("w2", "down_proj", outputs).weights};
    return NetworkBuilder::joined(name, {linear("w1", "gate_proj", outputs / 2), linear("w3", "up_proj", outputs / 2)});
  }

  static const char* stacked_name(bool widens) { return widens ? "gate_up_proj" : "down_proj"; }
  std::string stacked_path(bool widens) const { return layer_.path(module_ + ".experts." + stacked_name(widens)); }

  Value* products(Value* rows, bool widens) {
    Values parts = net_.rewriter().emit_node("Split", {rows, lengths_}, {}, experts_.count).outputs();
    for (int64_t i = 0; i < experts_.count; ++i) parts[i] = net_.apply(matrix(i, widens), parts[i]);
    Value* all = b_.concat(parts, 0);
    if (!experts_.clamped) return all;
    Value* biases =
        net_.weight(stacked_path(widens) + "_bias", {experts_.count, widens ? 2 * experts_.inner_width : width_});
    return b_("Add", {all, b_("Gather", {biases, owners_})});
  }

  Value* gated(Value* both) {
    const int64_t inner = experts_.inner_width;
    if (!experts_.clamped) {
      const Values halves = net_.split(both, {inner, inner});
      return b_("Mul", {net_.activation(experts_.activation, halves[0]), halves[1]});
    }
    const auto [alpha, limit] = *experts_.clamped;
    Value* gate = b_("Clip", {b_.slice(both, 1, 0, 2 * inner, 2), nullptr, b_.number(both, limit)});
    Value* up = b_("Clip", {b_.slice(both, 1, 1, 2 * inner, 2), b_.number(both, -limit), b_.number(both, limit)});
    return b_("Mul", {b_(op::swish, {gate}, {Attribute::of_float("alpha", alpha)}), b_("Add", {up, b_.number(up, 1)})});
  }

  const Experts& experts_;
  DecoderLayer& layer_;
  NetworkBuilder& net_;
  const Builder& b_;
  int64_t width_;
  std::string module_;
  /// The expert of each sorted row, and the number of rows of each expert.
  Value* owners_ = nullptr;
  Value* lengths_ = nullptr;
};

}  // namespace

Value* Experts::operator()(DecoderLayer& layer, Value* x) const { return ExpertsBuilder(*this, layer).build(x); }

Experts read_experts(Settings& config, DecoderConfig& decoder, const std::string& width_key, int64_t usual_count) {
  constexpr int64_t most_experts = 4096;
  const char* key = config.has("num_local_experts") ? "num_local_experts" : "num_experts";
  const Experts experts{config.count(key, usual_count), config.count("num_experts_per_tok"), config.count(width_key)};
  if (experts.count > most_experts) config.refuse_key(key, text("must be at most {}", most_experts));
  config.expect("num_experts", experts.count);
  if (experts.chosen > experts.count) config.refuse_key("num_experts_per_tok", "must be at most the number of experts");
  // These are for training.
  config.ignore({"output_router_logits", "router_aux_loss_coef", "router_jitter_noise"});
  // A router is small, and its errors change which experts run.
  decoder.float_layers = {"*/moe/router/MatMul"};
  return experts;
}

}  // namespace onnxsmith
