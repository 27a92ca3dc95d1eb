// Forms of fused nodes that reach a GPU's faster kernels.

#include <cmath>

#include "ops/traits.h"
#include "passes/device/device.h"
#include "passes/lower/forms.h"
#include "rewrite/builder.h"

namespace onnxsmith {
namespace {

/// Added keys get a bias of minus infinity, so they change no weight whatever the mask is. The runtime chooses its
/// kernel by the number of queries, so those are padded too, and cut off again. Layers share what they can.
class KeyAligner {
 public:
  KeyAligner(Rewriter& rewriter, const Target& target) : rewriter_(rewriter), b_(rewriter), target_(target) {}

  bool align(Node& node) {
    const auto index = score_bias_input(node);
    const Kernel* kernel = index ? target_.kernel(node.kind()) : nullptr;
    if (!kernel || kernel->limits.key_multiple == 1 || !can_align(node, *node.input(*index), kernel->limits))
      return false;
    const auto& [bias, queries, keys] = aligned_bias(node.input(*index), kernel->limits.key_multiple);
    Values inputs = node.inputs();
    inputs[*index] = bias;
    // The operator with its own projection makes the keys from the same rows.
    const size_t operands = node.is("com.microsoft::Attention") ? 1 : 3;
    for (size_t i = 0; i < operands; ++i)
      inputs[i] = padded(inputs[i], inputs[i]->rank() - 2, (i == 0 ? queries : keys).extra, 0);
    Value* result = b_(node.kind(), inputs, node.attributes);
    result->producer()->name = node.name;
    if (queries.extra) result = b_.slice(result, 1, b_.integer(0), queries.count);
    result->facts = node.output()->facts;
    return rewriter_.replace(node.output(), result);
  }

 private:
  struct Length {
    Value* count;
    /// Null when nothing is missing.
    Value* extra;
  };
  struct Aligned {
    Value* bias;
    Length queries;
    Length keys;
  };

  static bool can_align(const Node& node, const Value& bias, const Limits& limits) {
    const bool has_projection = node.is("com.microsoft::Attention");
    const bool has_more = has_projection ? node.input(3) || node.input(4) : node.input(4) || node.input(6);
    if (has_more || node.has_used_extra_outputs() || node.int_or("unidirectional", 0) != 0 || bias.rank() != 4 ||
        bias.type() != ElementType::Float16 || bias.made_by("Pad") || node.output()->rank() != 3)
      return false;
    if (!has_projection && (!node.input(2) || node.input(1)->rank() < 3 || node.input(2)->rank() < 3)) return false;
    const auto width = floor_div(node.output()->facts.shape->back(), node.int_or("num_heads", 1)).constant();
    const auto is_aligned = [&](size_t axis) { return exact_div((*bias.facts.shape)[axis], limits.key_multiple); };
    return width && *width % limits.key_multiple == 0 && (*bias.facts.shape)[2] != 1 &&
           !(is_aligned(2) && is_aligned(3));
  }

  Value* padded(Value* x, int64_t axis, Value* extra, double fill) const {
    if (extra == nullptr) return x;
    Ints ends(2 * x->rank());
    ends[x->rank() + axis] = 1;
    const auto count = constant_scalar(extra);
    if (count) ends[x->rank() + axis] = static_cast<int64_t>(*count);
    return b_("Pad", {x, count ? b_.ints(ends) : b_("Mul", {b_.ints(ends), extra}), b_.number(x, fill)});
  }

  Length length_of(Value* bias, int64_t axis, int64_t multiple) const {
    const Dim size = (*bias->facts.shape)[axis];
    if (exact_div(size, multiple)) return {};
    if (const auto known = size.constant()) return {b_.integer(*known), b_.integer(multiple - *known % multiple)};
    Value* count = b_.size(bias, axis);
    return {count, b_("Mod", {b_("Neg", {count}), b_.integer(multiple)})};
  }

  const Aligned& aligned_bias(Value* bias, int64_t multiple) {
    const auto [entry, is_new] = biases_.try_emplace(bias);
    if (!is_new) return entry->second;
    const Length queries = length_of(bias, 2, multiple);
    const Length keys = length_of(bias, 3, multiple);
    return entry->second = {padded(padded(bias, 2, queries.extra, 0), 3, keys.extra, -HUGE_VAL), queries, keys};
  }

  Rewriter& rewriter_;
  Builder b_;
  const Target& target_;
  std::map<const Value*, Aligned> biases_;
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
