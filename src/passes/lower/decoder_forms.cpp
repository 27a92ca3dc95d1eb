// The forms of a decoder's attention: GroupQueryAttention where the target has it, else the general operators.

#include "passes/lower/decoder_forms.h"

#include <array>
#include <limits>

#include "ops/private_ops.h"
#include "passes/lower/forms.h"

namespace onnxsmith {
namespace {

constexpr const char* grouped_kind = "com.microsoft::GroupQueryAttention";

class DecoderLowering {
 public:
  DecoderLowering(Node& node, Rewriter& rewriter, const Lowering& lowering)
      : node_(node),
        rewriter_(rewriter),
        lowering_(lowering),
        b_(rewriter),
        mask_(node.input(5)),
        heads_(node.int_or("heads", 1)),
        kv_heads_(node.int_or("kv_heads", 1)),
        width_(node.input(3)->facts.shape->back().constant().value()),
        pairs_(node.input(6) ? node.input(6)->facts.shape->back().constant().value() : 0),
        interleaved_(node.int_or("interleaved", 0)),
        softcap_(node.float_or("softcap", 0)),
        window_(node.int_or("window", 0)) {}

  Values emit() {
    const ElementType type = lowering_.final_type(node_.input(0)->type());
    const bool has_kernel =
        has_grouped_form(lowering_.target, type, {width_, softcap_ != 0, node_.input(9) != nullptr});
    return has_kernel ? grouped(lowering_.target.kernel(grouped_kind)->limits) : general();
  }

 private:
  Value* count() const { return b_.size(node_.input(0), 1); }
  Value* total() const { return b_.size(mask_, 1); }
  Value* lengths() const { return b_("ReduceSum", {mask_, b_.ints({1})}, {Attribute::of_int("keepdims", 0)}); }

  Value* rotated(Value* x, Value* positions, int64_t heads) const {
    Attributes attributes{Attribute::of_int("num_heads", heads), Attribute::of_int("rotary_embedding_dim", 2 * pairs_)};
    if (interleaved_ != 0) attributes.push_back(Attribute::of_int("interleaved", 1));
    return b_("com.microsoft::RotaryEmbedding", {x, positions, node_.input(6), node_.input(7)}, attributes);
  }

  Values grouped(const Limits& limits) {
    Values operands{node_.input(0), node_.input(1), node_.input(2)};
    const bool rotates = pairs_ > 0 && limits.has_rotary && !node_.input(8) && width_ % 16 == 0 && pairs_ % 8 == 0;
    const Node* split = operands[0]->made_by("Split");
    if (pairs_ > 0 && !rotates) {
      Value* positions = node_.input(8) ? node_.input(8) : emit_new_positions(b_, mask_, count());
      operands[0] = rotated(operands[0], positions, heads_);
      operands[1] = rotated(operands[1], positions, kv_heads_);
    } else if (limits.has_rotary && split && split->outputs() == operands) {
      operands = {split->input(0), nullptr, nullptr};
    }
    operands.append_range(std::array{node_.input(3), node_.input(4),
                                     b_.cast(b_("Sub", {lengths(), b_.integer(1)}), ElementType::Int32),
                                     b_.cast(total(), ElementType::Int32)});
    Attributes attributes{Attribute::of_int("num_heads", heads_), Attribute::of_int("kv_num_heads", kv_heads_),
                          *node_.attribute("scale")};
    if (window_ > 0) attributes.push_back(Attribute::of_int("local_window_size", window_));
    if (rotates) {
      operands.append_range(std::array{node_.input(6), node_.input(7)});
      attributes.push_back(Attribute::of_int("do_rotary", 1));
      if (interleaved_ != 0) attributes.push_back(Attribute::of_int("rotary_interleaved", 1));
    }
    if (softcap_ != 0) attributes.push_back(Attribute::of_float("softcap", softcap_));
    if (Value* sinks = node_.input(9)) {
      operands.resize(11);
      operands.push_back(sinks);
    }
    return rewriter_.emit_node(grouped_kind, operands, attributes, 3).outputs();
  }

  Values general() {
    const Dims& shape = *node_.input(0)->facts.shape;
    const Dim keys = (*node_.input(3)->facts.shape)[2] + shape[1];
    Value* past = b_("Sub", {total(), count()});
    // Padding takes no position.
    Value* places = b_("Max", {b_("Sub", {b_("CumSum", {mask_, b_.integer(1)}), b_.integer(1)}), b_.integer(0)});
    Value* new_places = b_.slice(places, 1, past, total());
    Value* visible =
        b_("And", {b_("LessOrEqual", {b_.range(total()), b_.unsqueeze(b_("Add", {b_.range(count()), past}), {1})}),
                   b_.unsqueeze(b_.cast(mask_, ElementType::Bool), {1, 2})});
    if (window_ > 0) {
      Value* distance = b_("Sub", {b_.unsqueeze(new_places, {1, 3}), b_.unsqueeze(places, {1, 2})});
      visible = b_("And", {visible, b_("Less", {distance, b_.integer(window_)})});
    }
    Value* bias = b_("Where", {visible, b_.number(node_.input(0), 0),
                               b_.number(node_.input(0), std::numeric_limits<float>::lowest())});
    // What the operator promises of its mask, and inference cannot see.
    bias->facts.shape = {shape[0], 1, shape[1], keys};
    Values tables;
    for (size_t i = 6; pairs_ > 0 && i < 8; ++i)
      tables.emplace_back(b_("Gather", {node_.input(i), node_.input(8) ? node_.input(8) : new_places}))->facts.shape = {
          shape[0], shape[1], pairs_};
    const auto rotary = [&](Value* x, int64_t heads) {
      return pairs_ == 0 ? x
                         : b_(op::rotary, {x, tables[0], tables[1]},
                              {Attribute::of_int("heads", heads), Attribute::of_int("interleaved", interleaved_)});
    };
    return rewriter_
        .emit_node(op::attention,
                   {rotary(node_.input(0), heads_), rotary(node_.input(1), kv_heads_), node_.input(2), bias,
                    node_.input(3), node_.input(4), node_.input(9)},
                   {Attribute::of_int("heads", heads_), Attribute::of_int("kv_heads", kv_heads_),
                    *node_.attribute("scale"), Attribute::of_float("softcap", softcap_)},
                   3)
        .outputs();
  }

  Node& node_;
  Rewriter& rewriter_;
  const Lowering& lowering_;
  Builder b_;
  Value* mask_;
  int64_t heads_;
  int64_t kv_heads_;
  int64_t width_;
  int64_t pairs_;
  int64_t interleaved_;
  float softcap_;
  int64_t window_;
};

}  // namespace

bool has_grouped_form(const Target& target, ElementType type, const AttentionNeeds& needs) {
  const Kernel* kernel = target.kernel(grouped_kind, type);
  return kernel != nullptr && needs.head_size % 8 == 0 && (!needs.has_softcap || kernel->limits.has_softcap) &&
         (!needs.has_sinks || target.takes_sinks());
}

Value* emit_new_positions(const Builder& b, Value* mask, Value* count) {
  Value* lengths = b("ReduceSum", {mask, b.ints({1})}, {Attribute::of_int("keepdims", 0)});
  Value* start = b("Max", {b("Sub", {lengths, count}), b.integer(0)});
  return b("Add", {b.unsqueeze(start, {1}), b.range(count)});
}

bool lower_decoder_attention(Node& attention, Rewriter& rewriter, const Lowering& lowering) {
  return rewriter.replace(attention, DecoderLowering(attention, rewriter, lowering).emit());
}

}  // namespace onnxsmith
