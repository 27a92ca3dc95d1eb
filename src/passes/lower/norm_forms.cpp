#include <numeric>

#include "ops/private_ops.h"
#include "passes/lower/forms.h"
#include "passes/lower/standard_norms.h"
#include "passes/raise/norm_operands.h"

namespace onnxsmith {
namespace {

/// The fused operators all need a gain.
Value* gain_of(const Node& norm, Rewriter& rewriter) {
  if (norm.input(1)) return norm.input(1);
  const Value* x = norm.input(0);
  return rewriter.constant(Tensor::filled(x->type(), normalized_sizes(x, norm.int_or("axis", -1)).value(), 1));
}

Value* expand_norm(const Node& norm, Rewriter& rewriter) {
  Ints axes(-norm.int_or("axis", -1));
  std::ranges::iota(axes, norm.input(0)->rank() - std::ssize(axes));
  Value* y = emit_unit_norm(rewriter, norm.input(0), axes, norm.is(op::layer_norm), norm.float_or("epsilon", 0));
  y = emit_cast(rewriter, y, norm.input(0)->type());
  if (norm.input(1)) y = rewriter.emit("Mul", {y, norm.input(1)});
  return norm.input(2) ? rewriter.emit("Add", {y, norm.input(2)}) : y;
}

/// x + skip + bias, where x and skip have the shape of the sum, and the bias may be null.
struct Residual {
  Value* x;
  Value* skip;
  Value* bias = nullptr;
};

std::optional<Residual> as_residual(const Value* sum, bool takes_bias) {
  const auto late = takes_bias ? as_shared_biased(sum) : std::nullopt;
  if (late) {
    const auto terms = late->x->uses().size() == 1 ? as_residual(late->x, false) : std::nullopt;
    return terms ? std::optional(Residual{terms->x, terms->skip, late->bias}) : std::nullopt;
  }
  const Node* add = sum->producer();
  if (!add || !(add->is("Add") || add->is("Sum")) || add->inputs().size() < 2 || add->inputs().size() > 3) return {};
  Residual residual{add->input(0), add->inputs().back()};
  if (!same_shape(residual.x, sum) || !same_shape(residual.skip, sum)) return {};
  if (add->inputs().size() == 3) {
    residual.bias = add->input(1);
    const bool is_bias = residual.bias->initializer && residual.bias->facts.shape == Dims{sum->facts.shape->back()};
    return takes_bias && is_bias ? std::optional(residual) : std::nullopt;
  }
  if (!as_biased(residual.x) && as_biased(residual.skip)) std::swap(residual.x, residual.skip);
  if (const auto biased = as_biased(residual.x); biased && takes_bias)
    return Residual{biased->x, residual.skip, biased->bias};
  return residual;
}

/// The runtime would fuse a norm by itself with an Add of two operands of rank 3. It leaves alone the Add of a bias,
/// and a Sum, which has only one thread.
bool keep_from_norm(Node& add, const Residual& residual, Rewriter& rewriter, const Lowering& lowering) {
  const bool adds_bias_last = residual.bias && !lowering.is_for_integers;
  const bool is_fusable = add.is("Add") && (residual.bias || add.output()->rank() == 3);
  if (adds_bias_last ? as_shared_biased(add.output()).has_value() : !is_fusable) return false;
  rewriter.move_to(add);
  if (adds_bias_last) {
    Value* unbiased = rewriter.emit("Add", {residual.x, residual.skip});
    return rewriter.replace(add.output(), rewriter.emit("Add", {unbiased, residual.bias}));
  }
  Values terms{residual.x, residual.bias, residual.skip};
  std::erase(terms, nullptr);
  return rewriter.replace(add.output(), rewriter.emit("Sum", terms));
}

}  // namespace

// In ONNX Runtime 1.32 SkipLayerNormalization takes three times as long per element as the nodes that it replaces, and
// EmbedLayerNormalization twice; up to 1.26 they are as fast. The RMS form loses less.
bool is_summing_norm_slow(const Value& sum, const Target& target) {
  constexpr int last_fast_runtime = 26;
  constexpr double widest_worth_fusing = 128;
  return target.has_slow_summing_norm && target.runtime.minor > last_fast_runtime &&
         sum.facts.shape->back().lowest() > widest_worth_fusing;
}

bool lower_to_skip_norm(Node& norm, Rewriter& rewriter, const Lowering& lowering) {
  const bool is_centered = norm.is(op::layer_norm);
  const char* kind =
      is_centered ? "com.microsoft::SkipLayerNormalization" : "com.microsoft::SkipSimplifiedLayerNormalization";
  Value* sum = norm.input(0);
  const bool has_rank = sum->rank() == 3 || (sum->rank() == 2 && lowering.target.runtime.minor >= 17);
  if (!has_rank || norm.int_or("axis", -1) != -1 || !lowering.target.runs(kind, sum->type(), rewriter.opset()))
    return false;
  const auto residual = as_residual(sum, rewriter.is_enabled(skip_norm_bias_rule));
  Node* add = sum->producer();
  if (!residual || &add->graph() != &norm.graph()) return false;
  if (is_summing_norm_slow(*sum, lowering.target)) {
    const bool is_fp32 = lowering.final_type(sum->type()) == ElementType::Float;
    // The runtime does not fuse these by itself.
    if (is_centered ? sum->uses().size() > 1 : is_fp32 && !lowering.decodes) return false;
    if (is_centered && is_fp32) return keep_from_norm(*add, *residual, rewriter, lowering);
  }
  // Other readers of the sum may come before the norm, so the fused node stands where the Add did.
  const auto is_computed = [](const Value* value) { return value && value->producer(); };
  if (is_computed(norm.input(1)) || is_computed(norm.input(2))) return false;
  rewriter.move_to(*add);

  Values inputs{residual->x, residual->skip, gain_of(norm, rewriter)};
  if (is_centered) inputs.push_back(norm.input(2));
  if (residual->bias) inputs.push_back(residual->bias);
  Node& fused = rewriter.emit_node(kind, inputs, {*norm.attribute("epsilon")});
  if (sum->uses().size() > 1) {
    fused.add_output(false);
    fused.add_output(false);
    fused.add_output()->facts = sum->facts;
    rewriter.replace(sum, fused.output(3));
  }
  return rewriter.replace(norm.output(), fused.output());
}

bool lower_to_bias_add(Node& add, Rewriter& rewriter, const Lowering& lowering) {
  constexpr const char* kind = "com.microsoft::BiasAdd";
  if (add.output()->rank() != 3 || !same_shape(add.input(0), add.input(1)) ||
      !lowering.target.runs(kind, add.output()->type(), rewriter.opset()))
    return false;
  return std::ranges::any_of(add.inputs(), [&](const Value* operand) {
    const auto biased = as_biased(operand);
    return biased &&
           rewriter.replace(add.output(), rewriter.emit(kind, {biased->x, biased->bias, other_operand(add, operand)}));
  });
}

bool lower_norm(Node& norm, Rewriter& rewriter, const Lowering& lowering) {
  const auto kinds = norm.is(op::layer_norm) ? std::vector{"LayerNormalization"}
                                             : std::vector{"RMSNormalization", "SimplifiedLayerNormalization"};
  for (const char* kind : kinds) {
    if (!lowering.target.runs(kind, norm.input(0)->type(), rewriter.opset())) continue;
    return rewriter.replace(
        norm.output(), rewriter.emit(kind, {norm.input(0), gain_of(norm, rewriter), norm.input(2)}, norm.attributes));
  }
  return rewriter.replace(norm.output(), expand_norm(norm, rewriter));
}

}  // namespace onnxsmith
