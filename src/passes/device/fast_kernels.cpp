// Forms of fused nodes that reach a GPU's faster kernels.

#include <cmath>

#include "ops/traits.h"
#include "passes/device/device.h"
#include "passes/lower/forms.h"
#include "rewrite/builder.h"

namespace onnxsmith {
namespace {

/// Added keys get a bias of minus infinity, so they change no weight whatever the mask is. Layers share what they can.
class KeyAligner {
 public:
  KeyAligner(Rewriter& rewriter, const Target& target) : rewriter_(rewriter), b_(rewriter), target_(target) {}

  bool align(Node& node) {
    const auto index = score_bias_input(node);
    const Kernel* kernel = index ? target_.kernel(node.kind()) : nullptr;
    if (!kernel || kernel->limits.key_multiple == 1 || !can_align(node, *node.input(*index), kernel->limits))
      return false;
    const bool has_projection = node.is("com.microsoft::Attention");
    const Aligned& aligned = aligned_bias(node.input(*index), kernel->limits.key_multiple, has_projection);
    Values inputs = node.inputs();
    inputs[*index] = aligned.bias;
    for (const size_t i : has_projection ? std::vector<size_t>{0} : std::vector<size_t>{1, 2})
      inputs[i] = padded(inputs[i], inputs[i]->rank() - 2, aligned.extra, 0);
    Value* result = b_(node.kind(), inputs, node.attributes);
    result->producer()->name = node.name;
    if (has_projection) result = b_.slice(result, 1, b_.integer(0), aligned.keys);
    result->facts = node.output()->facts;
    return rewriter_.replace(node.output(), result);
  }

 private:
  struct Aligned {
    Value* bias;
    Value* keys;
    Value* extra;
  };

  static bool can_align(const Node& node, const Value& bias, const Limits& limits) {
    const bool has_projection = node.is("com.microsoft::Attention");
    const bool has_more = has_projection ? node.input(3) || node.input(4) : node.input(4) || node.input(6);
    if (has_more || node.has_used_extra_outputs() || node.int_or("unidirectional", 0) != 0 || bias.rank() != 4 ||
        bias.type() != ElementType::Float16 || bias.made_by("Pad") || node.output()->rank() != 3)
      return false;
    if (!has_projection && (!node.input(2) || node.input(1)->rank() < 3 || node.input(2)->rank() < 3)) return false;
    const auto width = floor_div(node.output()->facts.shape->back(), node.int_or("num_heads", 1)).constant();
    return width && *width % limits.key_multiple == 0 && !exact_div(bias.facts.shape->back(), limits.key_multiple);
  }

  Value* padded(Value* x, int64_t axis, Value* extra, double fill) const {
    Ints ends(2 * x->rank());
    ends[x->rank() + axis] = 1;
    const auto count = constant_scalar(extra);
    if (count) ends[x->rank() + axis] = static_cast<int64_t>(*count);
    return b_("Pad", {x, count ? b_.ints(ends) : b_("Mul", {b_.ints(ends), extra}), b_.number(x, fill)});
  }

  const Aligned& aligned_bias(Value* bias, int64_t multiple, bool pads_queries) {
    const auto [entry, is_new] = biases_.try_emplace({bias, pads_queries});
    if (!is_new) return entry->second;
    const auto known = bias->facts.shape->back().constant();
    Value* keys = known ? b_.integer(*known) : b_.size(bias, 3);
    Value* extra =
        known ? b_.integer(multiple - *known % multiple) : b_("Mod", {b_("Neg", {keys}), b_.integer(multiple)});
    Value* rows = pads_queries ? padded(bias, 2, extra, 0) : bias;
    return entry->second = {padded(rows, 3, extra, -HUGE_VAL), keys, extra};
  }

  Rewriter& rewriter_;
  Builder b_;
  const Target& target_;
  std::map<std::pair<const Value*, bool>, Aligned> biases_;
};

}  // namespace

void align_keys(Rewriter& rewriter, const Target& target) {
  KeyAligner aligner(rewriter, target);
  edit_main_graph(rewriter, align_keys_rule, [&](Node& node) { return aligner.align(node); });
}

void add_bias_in_blocks(Rewriter& rewriter, const Target& target) {
  if (!target.adds_bias_to_blocks()) return;
  edit_main_graph(rewriter, block_bias_rule, [&](Node& add) {
    const auto biased = add.is("Add") ? as_shared_biased(add.output()) : std::nullopt;
    const Node* product = biased ? sole_producer(biased->x, "com.microsoft::MatMulNBits") : nullptr;
    if (!product || product->input(5)) return false;
    Values inputs = product->inputs();
    inputs.resize(5);
    inputs.push_back(biased->bias);
    Node& fused = rewriter.emit_node(product->kind(), inputs, product->attributes);
    fused.name = product->name;
    return rewriter.replace(add.output(), fused.output());
  });
}

}  // namespace onnxsmith
