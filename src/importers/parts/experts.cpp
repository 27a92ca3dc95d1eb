#include "importers/parts/experts.h"

#include "base/text.h"
#include "ops/private_ops.h"
#include "passes/expand/experts.h"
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
    const auto& clamped = experts_.clamped;
    Linear router =
        layer_.linear(module_ + (clamped ? ".router" : ".gate"), width_, experts_.count, clamped.has_value());
    router.module = layer_.path("moe.router");
    Mixture mixture{experts_.count, experts_.chosen};
    mixture.product = [&](Value* rows, int64_t expert, bool widens) {
      return net_.apply(matrix(expert, widens), rows);
    };
    mixture.activation = [&](Value* gates) {
      return clamped ? b_(op::swish, {gates}, {Attribute::of_float("alpha", clamped->alpha)})
                     : net_.activation(experts_.activation, gates);
    };
    if (clamped) {
      mixture.limit = clamped->limit;
      mixture.shift = 1;
      mixture.widening_biases = net_.weight(stacked_path(true) + "_bias", {experts_.count, 2 * experts_.inner_width});
      mixture.narrowing_biases = net_.weight(stacked_path(false) + "_bias", {experts_.count, width_});
    }
    Value* tokens = b_.reshape(x, {-1, width_});
    Value* scores = net_.apply(router, tokens);
    Value* mixed = emit_mixture(net_.rewriter(), mixture, tokens, scores);
    if (!experts_.normalizes) {
      // Done here, since the CPU's kernel normalizes whatever it is told.
      const Node& best =
          net_.rewriter().emit_node("TopK", {b_("Softmax", {scores}), b_.ints({experts_.chosen})}, {}, 2);
      mixed = b_("Mul", {mixed, b_.unsqueeze(b_("ReduceSum", {best.output(0), b_.ints({1})}), {2})});
    }
    return b_("Reshape", {mixed, b_("Shape", {x})});
  }

 private:
  /// The kernels want each gate's row beside that of its value.
  Tensor in_pairs(const Tensor& halves) const {
    return transposed(halves.reshaped({2, experts_.inner_width, width_}), {1, 0, 2}).reshaped(halves.dims());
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
      return {name, experts_.clamped ? transposed(own, {1, 0}) : (widens ? in_pairs(own) : own)};
    }
    const std::string own = text("{}.experts.{}.", module_, expert);
    const auto linear = [&](const char* numbered, const char* named, int64_t count) {
      return layer_.linear(own + (module_ == "mlp" ? named : numbered), inputs, count, false);
    };
    if (!widens) return {name, linear("w2", "down_proj", outputs).weights};
    return {name,
            in_pairs(concatenated(
                {linear("w1", "gate_proj", outputs / 2).weights, linear("w3", "up_proj", outputs / 2).weights}, 0))};
  }

  static const char* stacked_name(bool widens) { return widens ? "gate_up_proj" : "down_proj"; }
  std::string stacked_path(bool widens) const { return layer_.path(module_ + ".experts." + stacked_name(widens)); }

  const Experts& experts_;
  DecoderLayer& layer_;
  NetworkBuilder& net_;
  const Builder& b_;
  int64_t width_;
  std::string module_;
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
