#include "passes/quantize/padded_keys.h"

#include <map>

#include "analysis/masks.h"
#include "rewrite/builder.h"

namespace onnxsmith {
namespace {

constexpr size_t bias_input = 5;

/// What takes the place of a bias [B, 1, S, T], and for each key the one to read, as [B, T, 1].
struct Filling {
  Value* bias;
  Value* sources;
};

Filling emit_filling(Rewriter& rewriter, Value* bias) {
  constexpr double vanishing = 40;
  constexpr int64_t axes_as_input = 18;
  const Builder b(rewriter);
  Value* first = b("Gather", {bias, b.ints({0})}, {Attribute::of_int("axis", 3)});
  // Where the first key is masked too, the floor leaves all of them as they are.
  Value* below_first = b("Sub", {b("Max", {bias, b.number(bias, 1.5 * unreachable_bias)}), first});
  Value* is_hidden = b("Less", {emit_with_axes(rewriter, "ReduceMax", below_first, {2}, axes_as_input),
                                b.number(bias, unreachable_bias)});
  Value* sources = b("Where", {is_hidden, b.integer(0), b.range(b.size(bias, 3))});
  // A huge number would absorb what is taken off it.
  Value* lower = b("Sub", {b("Min", {first, b.number(bias, 0)}), b.number(bias, vanishing)});
  return {b("Where", {is_hidden, lower, bias}), b.reshape(sources, {0, -1, 1})};
}

/// Whether the bias alone says which keys a sample's queries see.
bool masks_samples(const Node& attention) {
  const Value* keys = attention.input(1);
  const Value* bias = attention.input(bias_input);
  if (!bias || bias->constant() || bias->rank() != 4 || !keys || keys->rank() != 3 || attention.input(4) ||
      attention.input(bias_input + 1) || attention.has_used_extra_outputs() ||
      attention.int_or("unidirectional", 0) != 0)
    return false;
  const Dims& shape = *bias->facts.shape;
  return shape[0] == (*keys->facts.shape)[0] && shape[1] == 1;
}

/// In a narrow model, the added nodes would slow one short text by more than they gain on a padded batch.
bool is_large(const Node& attention) {
  constexpr int64_t few_queries = 16;
  constexpr int64_t narrowest = 512;
  return (*attention.input(bias_input)->facts.shape)[2].highest() > few_queries &&
         attention.input(1)->facts.shape->back().lowest() >= narrowest;
}

}  // namespace

void fill_padded_keys(Rewriter& rewriter) {
  const Builder b(rewriter);
  std::map<std::pair<const Value*, const Graph*>, Filling> fillings;
  edit_each_node(rewriter, padded_keys_rule, Exactness::Rounding, [&](Node& attention) {
    if (!attention.is("com.microsoft::MultiHeadAttention") || !masks_samples(attention) || !is_large(attention))
      return false;
    const Value* keys = attention.input(1);
    const Node* scaling = sole_producer(keys, "Mul");
    const Node* product = sole_producer(scaling ? scaling->input(0) : keys, "com.microsoft::MatMulIntegerToFloat");
    if (!product || product->input(0)->rank() != 3 || !has_trailing_shape(product->input(2), {})) return false;
    const Dims& rows = *product->input(0)->facts.shape;
    if (scaling && scaling->input(1)->facts.shape != Dims{rows[0], rows[1], 1}) return false;

    Value* bias = attention.input(bias_input);
    const auto [filling, is_new] = fillings.try_emplace({bias, &attention.graph()});
    if (is_new) filling->second = emit_filling(rewriter, bias);
    const auto filled = [&](Value* x) {
      return b("GatherND", {x, filling->second.sources}, {Attribute::of_int("batch_dims", 1)});
    };
    Values operands = product->inputs();
    operands[0] = filled(operands[0]);
    Value* result = b(product->kind(), operands);
    result->producer()->name = product->name;
    rewriter.set_input(attention, 1, scaling ? b("Mul", {result, filled(scaling->input(1))}) : result);
    return rewriter.set_input(attention, bias_input, filling->second.bias);
  });
}

}  // namespace onnxsmith
