// Experimental operators that opset 10 dropped. Only ONNX Runtime still has them, in fp32 and under the old opsets.

#include <map>

#include "passes/simplify/rule_sets.h"

namespace onnxsmith {
namespace {

constexpr int64_t first_opset_without = 10;

Value* slice_by_attributes(Rewriter& rewriter, Value* x, const Ints& starts, const Ints& ends, const Ints& axes) {
  Attributes attributes{Attribute::of_ints("starts", starts), Attribute::of_ints("ends", ends)};
  if (!axes.empty()) attributes.push_back(Attribute::of_ints("axes", axes));
  return rewriter.emit("Slice", {x}, attributes);
}

Value* crop(const Node& node, Rewriter& rewriter) {
  const Ints border = node.ints_or("border");  // left, top, right, bottom
  const Ints size = node.ints_or("scale");
  if (border.size() != 4 || (!size.empty() && size.size() != 2)) return nullptr;
  const auto before_end = [](int64_t margin) { return margin == 0 ? INT64_MAX : -margin; };
  const Ints ends = size.empty() ? Ints{before_end(border[3]), before_end(border[2])}
                                 : Ints{border[1] + size[0], border[0] + size[1]};
  return slice_by_attributes(rewriter, node.input(0), {border[1], border[0]}, ends, {2, 3});
}

Value* dynamic_slice(const Node& node, Rewriter& rewriter) {
  const auto starts = ints_operand(node, "starts", 1);
  const auto ends = ints_operand(node, "ends", 2);
  const auto axes = ints_operand(node, "axes", 3);
  return starts && ends && axes ? slice_by_attributes(rewriter, node.input(0), *starts, *ends, *axes) : nullptr;
}

Value* standardize(const Node& node, Rewriter& rewriter) {
  if (rewriter.opset() >= 9) return nullptr;
  const Attribute axes =
      Attribute::of_ints("axes", node.int_or("across_channels", 0) != 0 ? Ints{0, 1, 2, 3} : Ints{0, 2, 3});
  Value* centred = rewriter.emit("Sub", {node.input(0), rewriter.emit("ReduceMean", {node.input(0)}, {axes})});
  if (node.int_or("normalize_variance", 1) == 0) return centred;
  Value* variance = rewriter.emit("ReduceMean", {rewriter.emit("Mul", {centred, centred})}, {axes});
  return rewriter.emit("Div", {centred, rewriter.emit("Sqrt", {variance})});
}

Value* arithmetic(const Node& node, Rewriter& rewriter) {
  Value* x = node.input(0);
  if (!is_float(x->type())) return nullptr;
  const auto number = [&](const char* name, float usual) {
    return rewriter.scalar(x->type(), node.float_or(name, usual));
  };
  const auto times = [&](Value* value, const char* name) { return rewriter.emit("Mul", {value, number(name, 1)}); };
  if (node.is("Scale")) return times(x, "scale");
  if (node.is("Affine")) return rewriter.emit("Add", {times(x, "alpha"), number("beta", 0)});
  if (node.is("ScaledTanh")) return times(rewriter.emit("Tanh", {times(x, "beta")}), "alpha");
  if (node.is("ParametricSoftplus")) return times(rewriter.emit("Softplus", {times(x, "beta")}), "alpha");
  const Attribute* listed = node.attribute("bias");
  if (!listed || listed->floats.empty()) return times(x, "scale");
  const std::vector<double> bias(listed->floats.begin(), listed->floats.end());
  return rewriter.emit(
      "Add", {times(x, "scale"), rewriter.constant(Tensor::from_doubles(x->type(), {std::ssize(bias), 1, 1}, bias))});
}

bool spell_out(Node& node, Rewriter& rewriter) {
  if (rewriter.opset() >= first_opset_without || !node.input(0) || !node.output()) return false;
  static const std::map<std::string, decltype(&arithmetic)> others{
      {"Crop", crop}, {"DynamicSlice", dynamic_slice}, {"MeanVarianceNormalization", standardize}};
  Value* result = (others.contains(node.kind()) ? others.at(node.kind()) : arithmetic)(node, rewriter);
  return result && rewriter.replace(node.output(), result);
}

}  // namespace

Rules retired_operator_rules() {
  return {{"replace-retired-operators",
           {"Affine", "Crop", "DynamicSlice", "ImageScaler", "MeanVarianceNormalization", "ParametricSoftplus", "Scale",
            "ScaledTanh"},
           Exactness::Rounding,
           spell_out}};
}

}  // namespace onnxsmith
