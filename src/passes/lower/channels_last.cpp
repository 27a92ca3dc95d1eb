// Puts images in NHWC order at each convolution, and keeps that order for as long as operators do not mind, so that
// the Transposes between blocks meet and cancel.
#include <algorithm>
#include "analysis/views.h"
#include "ops/operands.h"
#include "ops/traits.h"
#include "passes/lower/forms.h"
#include "rewrite/builder.h"
#include "rewrite/emit_layout.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// The channels-last value that this one is a Transpose of, or null.
Value* last_behind(const Value* value) {
  const Node* transpose = value ? value->made_by("Transpose") : nullptr;
  return transpose && transpose_permutation(*transpose) == channels_first ? transpose->input(0) : nullptr;
}

/// The operand in channels-last order; null where that would take a Transpose that nothing cancels.
Value* emit_last(Value* operand, Rewriter& rewriter) {
  if (Value* last = last_behind(operand)) return last;
  if (operand->facts.static_shape().and_then(element_count) == 1) return operand;
  if (operand->rank() < 0) return nullptr;
  Dims shape = *operand->facts.shape;
  shape.insert(shape.begin(), 4 - shape.size(), 1);
  LayoutEmitter layout(rewriter, {});
  if (shape[1] == 1 || (shape[2] == 1 && shape[3] == 1))
    return layout.reshape(operand, {shape[0], shape[2], shape[3], shape[1]});
  if (operand->constant())
    return operand->uses().size() == 1 ? layout.transpose(layout.reshape(operand, shape), channels_last) : nullptr;
  if (operand->rank() != 4) return nullptr;
  const auto reorders = [](Use use) {
    return use.node->is("Transpose") && transpose_permutation(*use.node) == channels_last;
  };
  if (std::ranges::any_of(operand->uses(), reorders)) return layout.transpose(operand, channels_last);
  const Traced traced = trace(operand, rewriter.relations());
  return traced.view.transposed(channels_last).is_whole(traced.source_count())
             ? layout.transpose(operand, channels_last)
             : nullptr;
}

void name_after(Node& moved, const Node& original) {
  moved.name = original.name;
  if (!original.output()->name.empty()) moved.output()->name = original.output()->name + "/nhwc";
}

/// GPU kernels interpolate over the last two axes only, but repeat elements along any.
bool reorder_resize(const Node& node, Values& inputs, Rewriter& rewriter) {
  if (node.string_or("mode", "nearest") != "nearest" || node.attribute("axes") ||
      node.string_or("coordinate_transformation_mode", "") == "tf_crop_and_resize")
    return false;
  for (Value*& list : std::span(inputs).subspan(inputs.size() == 2 ? 1 : 2)) {
    if (list && list->facts.shape != Dims{0}) list = rewriter.emit("Gather", {list, rewriter.ints(channels_last)});
  }
  return true;
}

}  // namespace

bool lower_to_channels_last_conv(Node& conv, Rewriter& rewriter, const Lowering& lowering) {
  constexpr const char* kind = "com.microsoft::NhwcConv";
  const Value* weights = conv.input(1);
  if (conv.input(0)->rank() != 4 || !weights->constant() || weights->rank() != 4 ||
      !lowering.target.runs(kind, weights->type(), rewriter.opset()))
    return false;
  const Builder b(rewriter);
  // As a node, so that weights which several convolutions share are stored once.
  Value* reordered = b.transpose(conv.input(1), channels_last);
  reordered->name = weights->name;
  Node& fused =
      rewriter.emit_node(kind, {b.transpose(conv.input(0), channels_last), reordered, conv.input(2)}, conv.attributes);
  // Without this, ONNX Runtime reads the kernel's size off the weights as if they were channels first.
  const Ints& sizes = weights->constant()->dims();
  if (!fused.attribute("kernel_shape"))
    fused.attributes.push_back(Attribute::of_ints("kernel_shape", {sizes[2], sizes[3]}));
  name_after(fused, conv);
  return rewriter.replace(conv.output(), b.transpose(fused.output(), channels_first));
}

bool carry_channels_last(Node& node, Rewriter& rewriter, const Lowering& /*lowering*/) {
  if (!std::ranges::any_of(node.inputs(), last_behind)) return false;
  if (only_measures(node)) return measure_elsewhere(node, {last_behind(node.input(0))}, rewriter);
  const bool has_axis = node.is("Concat") || node.is("Split");
  const bool all_are_images = is_elementwise(node) || node.is("Concat");
  if (!(all_are_images || has_axis || node.is("Resize")) || node.output()->rank() != 4) return false;
  Values inputs = node.inputs();
  for (Value*& input : std::span(inputs).first(all_are_images ? inputs.size() : 1)) {
    if (input == nullptr) continue;
    input = emit_last(input, rewriter);
    if (input == nullptr) return false;
  }
  if (node.is("Resize") && !reorder_resize(node, inputs, rewriter)) return false;
  Attributes attributes = node.attributes;
  if (has_axis) {
    const auto axis = normalize_axis(node.int_or("axis", 0), 4);
    if (!axis) return false;
    std::erase_if(attributes, [](const Attribute& each) { return each.name == "axis"; });
    attributes.push_back(Attribute::of_int("axis", channels_first[*axis]));
  }
  Node& moved = rewriter.emit_node(node.kind(), inputs, attributes, node.outputs().size());
  name_after(moved, node);
  Values outputs = moved.outputs();
  for (Value*& output : outputs) output = Builder(rewriter).transpose(output, channels_first);
  return rewriter.replace(node, outputs);
}

}  // namespace onnxsmith
