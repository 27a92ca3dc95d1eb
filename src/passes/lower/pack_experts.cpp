#include "passes/lower/pack_experts.h"

#include <algorithm>

#include "analysis/selections.h"
#include "ops/operands.h"
#include "passes/expand/experts.h"
#include "passes/lower/lower.h"
#include "tensor/lazy_ops.h"
#include "tensor/stack.h"

namespace onnxsmith {
namespace {

constexpr const char* blocks_kind = "com.microsoft::MatMulNBits";

/// One of the two rounds of products.
struct Products {
  /// Of all experts.
  Value* rows = nullptr;
  std::vector<const Node*> nodes;
  Value* biases = nullptr;

  const Node& first() const { return *nodes[0]; }
  bool is_quantized() const { return first().is(blocks_kind); }
  int64_t inputs() const { return rows->facts.shape->back().constant().value_or(0); }
  /// All that must be the same for the whole mixture.
  static auto format_of(const Node& node) {
    return std::tuple(node.kind(), node.output()->type(), node.int_or("bits", 0), node.int_or("block_size", 0),
                      node.int_or("accuracy_level", 0));
  }
};

std::optional<Products> products_behind(const Value* results) {
  Products found;
  if (const Node* add = results->made_by("Add")) {
    const Node* lookup = add->input(1)->made_by("Gather");
    if (!lookup || !lookup->input(0)->constant()) return std::nullopt;
    found.biases = lookup->input(0);
    results = add->input(0);
  }
  const Node* concat = results->made_by("Concat");
  if (concat == nullptr) return std::nullopt;
  for (size_t i = 0; i < concat->inputs().size(); ++i) {
    const Node* product = concat->input(i)->producer();
    if (!product || !product->is_any({"MatMul", blocks_kind}) || !product->input(1)->constant() || product->input(3) ||
        product->input(5))
      return std::nullopt;
    const Node* split = dispatch_to(*product);
    found.nodes.push_back(product);
    if (!split || split->output(i) != product->input(0) ||
        Products::format_of(*product) != Products::format_of(found.first()))
      return std::nullopt;
    found.rows = split->input(0);
  }
  return found;
}

/// A target may have some steps in fp32 only.
const Value* without_casts(const Value* value) {
  while (const Node* cast = value->made_by("Cast")) value = cast->input(0);
  return value;
}

struct Gating {
  const Value* pairs;
  float alpha;
  float shift = 0;
  std::optional<double> limit;
};

std::optional<Gating> gating_behind(const Value* result) {
  const Node* product = without_casts(result)->made_by("Mul");
  const Node* swish = product ? without_casts(product->input(0))->made_by("com.microsoft::QuickGelu") : nullptr;
  if (swish == nullptr) return std::nullopt;
  Gating found{nullptr, swish->float_or("alpha", 1.702F)};
  const Value* values = without_casts(product->input(1));
  if (const Node* add = values->made_by("Add")) {
    const auto shift = constant_scalar(add->input(1));
    if (!shift) return std::nullopt;
    found.shift = static_cast<float>(*shift);
    values = without_casts(add->input(0));
  }
  if (const Node* clip = values->made_by("Clip")) {
    found.limit = constant_scalar(clip->input(2));
    if (!found.limit) return std::nullopt;
    values = without_casts(clip->input(0));
  }
  const Node* slice = values->made_by("Slice");
  if (slice == nullptr) return std::nullopt;
  found.pairs = without_casts(slice->input(0));
  return found;
}

const Value* without_layout(const Value* value) {
  while (value->producer() && value->producer()->is_any({"Cast", "Reshape", "Unsqueeze"}))
    value = value->producer()->input(0);
  return value;
}

bool is_worth_it(const Target& target, const Products& widening, const Products& narrowing) {
  // The GPU kernels' tiles.
  constexpr int64_t width_multiple = 64;
  // An idle expert costs the CPU a few microseconds, and spelled out they run on any release.
  constexpr size_t few = 16;
  const Node& product = widening.first();
  const int64_t block = widening.is_quantized() ? product.int_or("block_size", 0) : width_multiple;
  const auto fits = [&](int64_t width) { return width > 0 && width % std::max(block, width_multiple) == 0; };
  const bool has_fast_kernel =
      !target.provider.empty() ||
      (widening.nodes.size() > few && (product.int_or("bits", 0) == 4 || product.int_or("accuracy_level", 0) == 4));
  if (target.faults.miscomputes_8_bit_experts && product.int_or("bits", 0) == 8) return false;
  return target.runtime.minor >= first_runtime_for_experts && has_fast_kernel &&
         target.kernel(widening.is_quantized() ? quantized_experts_kind : experts_kind, product.output()->type()) &&
         Products::format_of(product) == Products::format_of(narrowing.first()) && block >= 32 && block <= 128 &&
         fits(widening.inputs()) && fits(narrowing.inputs());
}

/// [experts, outputs, ...] from one input of each product.
Value* stack(const Products& products, size_t input, const Repacked& repacked) {
  std::vector<Tensor> parts;
  for (const Node* node : products.nodes) {
    const Tensor& part = *node->input(input)->constant();
    parts.push_back(
        products.is_quantized() ? part : part.source().transposed_form(part.dims()).value_or(transposed(part, {1, 0})));
  }
  const Ints dims{std::ssize(parts), parts[0].dims()[0], parts[0].count() / parts[0].dims()[0]};
  std::string name = products.first().input(input)->name;
  if (const size_t number = name.rfind(".0."); number != std::string::npos) name.erase(number, 2);
  Value* all = products.first().graph().add_constant(stacked_parts(parts, dims), name);
  for (const Node* node : products.nodes) repacked(node->input(input), all);
  return all;
}

/// From the product that weighs each token's results.
bool pack(Node& mix, Rewriter& rewriter, const Target& target, const Repacked& repacked) {
  const Node* softmax = without_layout(mix.input(0))->made_by("Softmax");
  const Node* router = softmax ? without_layout(softmax->input(0))->producer() : nullptr;
  const Node* unsorting = without_layout(mix.input(1))->made_by("Gather");
  if (!router || !unsorting || !is_router(*router)) return false;
  const auto narrowing = products_behind(without_layout(unsorting->input(0)));
  const auto gating = narrowing ? gating_behind(narrowing->rows) : std::nullopt;
  const auto widening = gating ? products_behind(gating->pairs) : std::nullopt;
  const Node* copying = widening ? widening->rows->made_by("Gather") : nullptr;
  const auto chosen = constant_scalar(router->input(1));
  if (!copying || !chosen || !is_worth_it(target, *widening, *narrowing)) return false;

  const Builder b(rewriter);
  const Node& product = widening->first();
  Values operands{copying->input(0), b.cast(router->input(0), product.output()->type())};
  for (const Products& products : {*widening, *narrowing}) {
    operands.push_back(stack(products, 1, repacked));
    if (products.is_quantized()) operands.push_back(stack(products, 2, repacked));
    operands.push_back(products.biases);
  }
  Attributes attributes{
      Attribute::of_int("k", static_cast<int64_t>(*chosen)),  Attribute::of_int("normalize_routing_weights", 1),
      Attribute::of_string("activation_type", "swiglu"),      Attribute::of_int("swiglu_fusion", 1),
      Attribute::of_float("activation_alpha", gating->alpha), Attribute::of_float("activation_beta", gating->shift)};
  if (gating->limit) attributes.push_back(Attribute::of_float("swiglu_limit", static_cast<float>(*gating->limit)));
  if (widening->is_quantized()) {
    attributes.push_back(Attribute::of_int("expert_weight_bits", product.int_or("bits", 4)));
    attributes.push_back(*product.attribute("block_size"));
    // CUDA would take the weights to be in a layout of its own.
    attributes.push_back(Attribute::of_int("weights_prepacked", 0));
    if (product.attribute("accuracy_level")) attributes.push_back(*product.attribute("accuracy_level"));
  }
  Value* mixed = b(widening->is_quantized() ? quantized_experts_kind : experts_kind, operands, attributes);
  return rewriter.replace(mix.output(), b.cast(b.unsqueeze(mixed, {1}), mix.output()->type()));
}

}  // namespace

Rule pack_experts(const Target& target, Repacked repacked) {
  return {pack_experts_rule,
          {"MatMul"},
          Exactness::Rounding,
          [&target, repacked = std::move(repacked)](Node& mix, Rewriter& rewriter) {
            return pack(mix, rewriter, target, repacked);
          }};
}

}  // namespace onnxsmith
