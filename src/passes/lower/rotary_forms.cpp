#include "passes/lower/forms.h"
#include "rewrite/emit_layout.h"

namespace onnxsmith {
namespace {

Value* expand_rotary(const Node& rotary, Rewriter& rewriter, LayoutEmitter& layout) {
  const Dims& shape = *rotary.input(0)->facts.shape;
  const Dims& table = *rotary.input(1)->facts.shape;
  const int64_t heads = rotary.int_or("heads", 1);
  const Dim width = floor_div(shape[2], heads);
  const Dim half = table[2];
  const bool interleaved = rotary.int_or("interleaved", 0) != 0;
  Value* x = layout.reshape(rotary.input(0), {shape[0], shape[1], heads, width});
  Value* cos = layout.reshape(rotary.input(1), {table[0], table[1], 1, half});
  Value* sin = layout.reshape(rotary.input(2), {table[0], table[1], 1, half});
  Value* a = emit_slice(rewriter, x, {interleaved ? SliceAxis{3, 0, half * 2, 2} : SliceAxis{3, 0, half, 1}});
  Value* b = emit_slice(rewriter, x, {interleaved ? SliceAxis{3, 1, half * 2, 2} : SliceAxis{3, half, half * 2, 1}});
  const auto times = [&](Value* left, Value* right) { return rewriter.emit("Mul", {left, right}); };
  Values parts{rewriter.emit("Sub", {times(a, cos), times(b, sin)}),
               rewriter.emit("Add", {times(b, cos), times(a, sin)})};
  if (interleaved) {
    for (Value*& part : parts) part = layout.reshape(part, {shape[0], shape[1], heads, half, 1});
    parts = {layout.reshape(rewriter.emit("Concat", parts, {Attribute::of_int("axis", 4)}),
                            {shape[0], shape[1], heads, half * 2})};
  }
  if (width != half * 2) parts.push_back(emit_slice(rewriter, x, {{3, half * 2, width, 1}}));
  return layout.reshape(rewriter.emit("Concat", parts, {Attribute::of_int("axis", 3)}), shape);
}

}  // namespace

bool lower_rotary(Node& rotary, Rewriter& rewriter, const Lowering& lowering) {
  Value* x = rotary.input(0);
  const Dims& shape = *x->facts.shape;
  const Dims& table = *rotary.input(1)->facts.shape;
  LayoutEmitter layout(rewriter, rotary.inputs());
  layout.nothing_is_empty = true;
  const Attributes attributes{Attribute::of_int("num_heads", rotary.int_or("heads", 1)),
                              *rotary.attribute("interleaved"),
                              Attribute::of_int("rotary_embedding_dim", table[2].constant().value() * 2)};
  Value* result = nullptr;
  if (lowering.target.runs("com.microsoft::RotaryEmbedding", x->type(), rewriter.opset())) {
    // The kernel looks angles up by position, so each row of the tables gets a position of its own.
    const Dims rows{table[0] * table[1], table[2]};
    const auto integer = [&](double value) { return rewriter.scalar(ElementType::Int64, value); };
    Value* positions = rewriter.ints({0});
    if (table[0] != 1) {
      Value* count = layout.reshape(layout.sizes({rows[0]}), {});
      positions = layout.reshape(rewriter.emit("Range", {integer(0), count, integer(1)}), {table[0], table[1]});
    }
    result = rewriter.emit("com.microsoft::RotaryEmbedding",
                           {x, positions, layout.reshape(rotary.input(1), rows), layout.reshape(rotary.input(2), rows)},
                           attributes);
  } else if (lowering.target.runs("RotaryEmbedding", x->type(), rewriter.opset())) {
    const Dims each_entry{shape[0], shape[1], table[2]};
    result = rewriter.emit("RotaryEmbedding",
                           {x, layout.expand(rotary.input(1), each_entry), layout.expand(rotary.input(2), each_entry)},
                           attributes);
  } else {
    result = expand_rotary(rotary, rewriter, layout);
  }
  return rewriter.replace(rotary.output(), result);
}

}  // namespace onnxsmith
