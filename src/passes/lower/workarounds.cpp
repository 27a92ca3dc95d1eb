#include "passes/lower/workarounds.h"

#include <cmath>
#include <unordered_map>

#include "analysis/element_bounds.h"
#include "analysis/masks.h"
#include "analysis/views.h"
#include "ops/traits.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// Keeps a bias on attention scores finite when it is multiplied by log2(e), by halving its distance below -1e38.
/// Such numbers still absorb any score, and keep their order among themselves and to minus infinity, so each row
/// gets the weights that it had. Clamping would not do that where two masks overlap.
class BiasCompressor {
 public:
  explicit BiasCompressor(Rewriter& rewriter) : rewriter_(rewriter) {}

  /// The value itself if it is safe. Layers that share a mask share the result.
  Value* compressed(Value* bias, int depth = 0) {
    if (const auto known = done_.find(bias); known != done_.end()) return known->second;
    Value* result = is_safe(bias) ? bias : compress(bias, depth);
    return done_[bias] = result;
  }

 private:
  static constexpr double lowest_safe = -2.3e38;
  static constexpr double offset = -0.5e38;

  bool is_safe(const Value* bias) const {
    if (bias->constant()) return magnitude_of(*bias->constant()).peak <= -lowest_safe;
    return is_compressed(bias) || ElementBounds(rewriter_.relations()).anywhere(bias).low >= lowest_safe;
  }

  static bool is_compressed(const Value* bias) {
    const Node* higher = bias->made_by("Max");
    const Node* shifted = higher && higher->input(1) ? higher->input(1)->made_by("Add") : nullptr;
    const Node* halved = shifted ? shifted->input(0)->made_by("Mul") : nullptr;
    return halved && constant_scalar(halved->input(1)) == 0.5 &&
           constant_scalar(shifted->input(1)).value_or(-INFINITY) >= 1.01 * offset;
  }

  /// Goes back through what only moves or chooses numbers, to where there are fewest of them.
  Value* compress(Value* bias, int depth) {
    constexpr int deepest = 16;
    Node* node = depth < deepest ? bias->producer() : nullptr;
    const bool chooses = node && node->is("Where");
    if (!node || !(chooses || is_layout(*node) || node->is_any({"Expand", "Slice", "Tile"}))) return emit(bias);
    Values inputs = node->inputs();
    for (Value*& input : std::span(inputs).subspan(chooses ? 1 : 0, chooses ? 2 : 1))
      input = compressed(input, depth + 1);
    if (inputs == node->inputs()) return bias;
    rewriter_.move_to(*node);
    Value* result = rewriter_.emit(node->kind(), inputs, node->attributes);
    result->facts = bias->facts;
    return result;
  }

  Value* emit(Value* bias) {
    constexpr int64_t largest_folded = int64_t{1} << 22U;
    rewriter_.move_to(bias->producer() ? *bias->producer()->next() : *bias->graph().begin());
    if (const Tensor* stored = bias->constant(); stored && stored->count() <= largest_folded) {
      std::vector<double> numbers = stored->doubles();
      for (double& number : numbers) number = std::max(number, number / 2 + offset);
      return rewriter_.constant(Tensor::from_doubles(stored->type(), stored->dims(), numbers));
    }
    Value* half = rewriter_.emit("Mul", {bias, rewriter_.scalar(bias->type(), 0.5)});
    return rewriter_.emit("Max", {bias, rewriter_.emit("Add", {half, rewriter_.scalar(bias->type(), offset)})});
  }

  Rewriter& rewriter_;
  std::unordered_map<const Value*, Value*> done_;
};

bool compress_score_bias(Node& attention, BiasCompressor& compressor, Rewriter& rewriter) {
  const auto index = score_bias_input(attention);
  Value* bias = index ? attention.input(*index) : nullptr;
  if (!bias || (bias->type() != ElementType::Float && bias->type() != ElementType::Bfloat16)) return false;
  Value* safe = compressor.compressed(bias);
  return safe != bias && rewriter.set_input(attention, *index, safe);
}

bool add_rms_bias_first(Node& norm, Rewriter& rewriter) {
  if (!norm.input(3)) return false;
  Value* biased = rewriter.emit("Add", {norm.input(0), norm.input(3)});
  Node& plain = rewriter.emit_node(norm.kind(), {biased, norm.input(1), norm.input(2)}, norm.attributes);
  for (size_t i = 1; i < norm.outputs().size(); ++i) {
    if (Value* output = plain.add_output(norm.output(i) != nullptr)) output->facts = norm.output(i)->facts;
  }
  return rewriter.replace(norm, plain.outputs());
}

/// With a sink the provider takes its plain shaders, and this one gets no weight.
bool avoid_flash_shader(Node& attention, Rewriter& rewriter) {
  if (attention.int_or("smooth_softmax", 0) == 1) return false;
  constexpr size_t sink = 11;
  Values inputs = attention.inputs();
  inputs.resize(std::max(inputs.size(), sink + 1));
  const ElementType type = attention.output()->type();
  if (!inputs[sink]) {
    inputs[sink] = rewriter.constant(Tensor::filled(type, {attention.int_or("num_heads", 1)},
                                                    type == ElementType::Float ? -1e30 : unreachable_bias));
  }
  Attributes attributes = attention.attributes;
  std::erase_if(attributes, [](const Attribute& each) { return each.name == "smooth_softmax"; });
  attributes.push_back(Attribute::of_int("smooth_softmax", 1));
  Node& plain = rewriter.emit_node(attention.kind(), inputs, attributes, attention.outputs().size());
  plain.name = attention.name;
  return rewriter.replace(attention, plain.outputs());
}

/// The rotary kernel takes over a lookup whose rows get an axis for the heads, and are then multiplied.
bool wrap_positions(Node& lookup, Rewriter& rewriter) {
  Value* table = lookup.input(0);
  Value* positions = lookup.input(1);
  const auto has_reader = [](const Value* value, const auto& test) { return std::ranges::any_of(value->uses(), test); };
  const auto multiplies = [](Use use) { return use.node->is("Mul"); };
  const auto turns = [&](Use use) {
    return is_layout(*use.node) && use.index == 0 && has_reader(use.node->output(), multiplies);
  };
  if (!is_float(table->type()) || positions->constant() || positions->made_by("Mod") ||
      !has_reader(lookup.output(), turns))
    return false;
  const Builder b(rewriter);
  Value* count = b.cast(b.size(table, lookup.int_or("axis", 0)), positions->type());
  return rewriter.set_input(lookup, 1, b("Mod", {positions, count}));
}

}  // namespace

void work_around_kernel_faults(Rewriter& rewriter, const Target& target) {
  const KernelFaults& faults = target.faults;
  if (faults == KernelFaults{} && !needs_zero_points(target)) return;
  BiasCompressor compressor(rewriter);
  edit_each_node(rewriter, "avoid-kernel-faults", Exactness::Rounding, [&](Node& node) {
    if (node.is("Gather")) return faults.misreads_negative_positions && wrap_positions(node, rewriter);
    if (node.is("com.microsoft::MatMulNBits")) return work_around_product(node, rewriter, target);
    if (node.is("com.microsoft::GatherBlockQuantized"))
      return faults.misreads_tables && work_around_lookup(node, rewriter);
    if (node.is("com.microsoft::SkipSimplifiedLayerNormalization"))
      return faults.misplaces_rms_bias && add_rms_bias_first(node, rewriter);
    if (node.is("com.microsoft::GroupQueryAttention") && faults.carries_scores)
      return avoid_flash_shader(node, rewriter);
    return faults.overflows_score_bias && compress_score_bias(node, compressor, rewriter);
  });
}

}  // namespace onnxsmith
