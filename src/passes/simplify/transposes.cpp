// Moves Transposes through operators that do not care about the order of axes, wherever some then cancel.

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>

#include "ops/private_ops.h"
#include "ops/traits.h"
#include "passes/simplify/rule_sets.h"
#include "rewrite/emit_layout.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

bool is_norm(const Node& node) { return node.is(op::layer_norm) || node.is(op::rms_norm); }

Ints inverse_of(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (int64_t axis = 0; axis < std::ssize(permutation); ++axis) inverse[permutation[axis]] = axis;
  return inverse;
}

bool is_reduction(const Node& node) { return node.kind().starts_with("Reduce"); }

/// Its operands after the first say what it does along each axis.
bool works_by_axis(const Node& node) { return node.is_any({"Pad", "Resize", "Slice", "Tile"}) || is_reduction(node); }

/// The axes that such a node names; empty if they are not known, or it has a number for every axis instead.
std::optional<Ints> named_axes(const Node& node) {
  if (is_reduction(node)) return reduced_axes(node);
  if (node.is_any({"Resize", "Tile"}) || (node.is("Pad") && !node.input(3))) return std::nullopt;
  const int64_t rank = node.input(0)->rank();
  if (node.is("Pad") || node.input(3) || node.attribute("axes"))
    return normalize_axes(ints_operand(node, "axes", 3), rank);
  return slice_axes(node).transform(
      [](const auto& axes) { return axes | std::views::transform(&SliceAxis::axis) | std::ranges::to<Ints>(); });
}

bool can_permute_operands(const Node& node, const Ints& permutation) {
  // Kernels are fast, or exist at all, only where the first two axes keep their sizes.
  const auto keeps_size = [&](int64_t axis) {
    return (*node.input(0)->facts.shape)[axis] == (*node.output()->facts.shape)[axis];
  };
  if (node.is("Resize"))
    return permutation.size() == 4 && keeps_size(permutation[0]) && keeps_size(permutation[1]) &&
           !node.attribute("axes") && node.string_or("coordinate_transformation_mode", "") != "tf_crop_and_resize";
  if (is_reduction(node)) return node.int_or("keepdims", 1) != 0 && !named_axes(node).value_or(Ints{}).empty();
  return named_axes(node) || node.is("Tile") || (node.is("Pad") && !node.input(3));
}

/// Makes the operands of a node that works by axis those for a permuted input.
void permute_operands(const Node& node, const Ints& permutation, Values& inputs, Attributes& attributes,
                      Rewriter& rewriter) {
  const auto set_attribute = [&](const char* name, Ints values) {
    std::erase_if(attributes, [&](const Attribute& each) { return each.name == name; });
    attributes.push_back(Attribute::of_ints(name, std::move(values)));
  };
  if (auto axes = named_axes(node)) {
    for (int64_t& axis : *axes) axis = inverse_of(permutation)[axis];
    const int64_t input_since = node.is("ReduceSum") ? 13 : (node.is("Slice") ? 10 : 18);
    if (rewriter.opset() < input_since) return set_attribute("axes", *axes);
    const size_t index = is_reduction(node) ? 1 : 3;
    inputs.resize(std::max(inputs.size(), index + 1));
    // A Slice has one type for all its numbers.
    const ElementType type = node.is("Slice") ? inputs[1]->type() : ElementType::Int64;
    inputs[index] = rewriter.constant(Tensor::from_integers(type, {std::ssize(*axes)}, *axes));
    return;
  }
  if (node.is("Resize")) {
    // The scales or the sizes; the other may be an empty placeholder.
    for (Value*& each : std::span(inputs).subspan(inputs.size() == 2 ? 1 : 2)) {
      if (each && each->facts.static_shape() != Ints{0})
        each = rewriter.emit("Gather", {each, rewriter.ints(permutation)});
    }
    return;
  }
  Ints order = permutation;
  for (const int64_t axis : node.is("Pad") ? permutation : Ints{}) order.push_back(axis + std::ssize(permutation));
  const auto listed = ints_operand(node, "pads", 1);
  if (!listed || listed->size() != order.size()) {
    inputs.at(1) = rewriter.emit("Gather", {inputs[1], rewriter.ints(order)});
    return;
  }
  for (int64_t& each : order) each = (*listed)[each];
  node.attribute("pads") ? set_attribute("pads", order) : void(inputs[1] = rewriter.ints(order));
}

/// Nodes that together compute one value and nothing else, to be computed with its axes permuted instead.
class Region {
 public:
  Region(Node& last, Ints permutation, int64_t opset) : permutation_(std::move(permutation)), opset_(opset) {
    constexpr size_t largest = 32;
    if (can_move(last)) nodes_.push_back(&last);
    // A producer joins once all its readers have, which keeps the nodes in reverse order.
    for (size_t next = 0; next < nodes_.size() && nodes_.size() < largest; ++next) {
      for (const Value* input : moved_inputs(*nodes_[next])) {
        Node* producer = input ? input->producer() : nullptr;
        const auto is_inside = [&](Use use) { return contains(use.node); };
        if (producer && !contains(producer) && &producer->graph() == &last.graph() && can_move(*producer) &&
            std::ranges::all_of(input->uses(), is_inside)) {
          nodes_.push_back(producer);
        }
      }
    }
  }

  /// How many more Transposes the inputs would need; empty when they cannot be permuted.
  std::optional<int64_t> added_transposes() const {
    std::set<const Value*> seen;
    int64_t added = 0;
    for (const Node* node : nodes_) {
      for (const Value* input : moved_inputs(*node)) {
        if (!input || contains(input->producer()) || is_unaffected(input) || !seen.insert(input).second) continue;
        const bool is_private =
            std::ranges::all_of(input->uses(), [&](Use use) { return contains(use.node) || only_measures(*use.node); });
        const bool is_small = input->constant() && input->constant()->byte_size() <= Rewriter::largest_shared;
        if (input->constant() && can_rearrange(*input->constant()) && (is_private || is_small)) continue;
        if (input->rank() != std::ssize(permutation_)) return std::nullopt;
        const Node* transpose = input->made_by("Transpose");
        const bool cancels = transpose && transpose_permutation(*transpose) == inverse_of(permutation_);
        added += (cancels ? 0 : 1) - (transpose && is_private ? 1 : 0);
      }
    }
    return nodes_.empty() ? std::nullopt : std::optional(added);
  }

  Value* emit(Rewriter& rewriter) const {
    std::unordered_map<const Value*, Value*> permuted;
    for (const Node* node : nodes_ | std::views::reverse) {
      Values inputs = node->inputs();
      for (Value*& input : std::span(inputs).first(moved_inputs(*node).size())) {
        if (input && !permuted.contains(input)) permuted[input] = emit_input(input, rewriter);
        if (input) input = permuted[input];
      }
      Attributes attributes = node->attributes;
      if (has_axis(*node)) attributes = {Attribute::of_int("axis", inverse_of(permutation_)[*axis_of(*node)])};
      if (works_by_axis(*node)) permute_operands(*node, permutation_, inputs, attributes, rewriter);
      Node& copy = rewriter.emit_node(node->kind(), inputs, attributes);
      copy.name = node->name;
      permuted[node->output()] = copy.output();
    }
    return permuted[nodes_[0]->output()];
  }

 private:
  bool contains(const Node* node) const { return std::ranges::contains(nodes_, node); }
  bool has_axis(const Node& node) const { return node.is("Concat") || (node.is("Softmax") && opset_ >= 13); }
  static std::optional<int64_t> axis_of(const Node& node) {
    return normalize_axis(node.int_or("axis", -1), node.output()->rank());
  }
  static std::span<Value* const> moved_inputs(const Node& node) {
    return std::span(node.inputs()).first(is_norm(node) || works_by_axis(node) ? 1 : node.inputs().size());
  }

  bool can_move(const Node& node) const {
    const int64_t rank = std::ssize(permutation_);
    if (!node.output() || node.output()->rank() != rank) return false;
    const bool keeps_last_axis = permutation_.back() == rank - 1;
    // Softmax is much slower along any other axis than the last.
    if (node.is("Softmax")) return has_axis(node) && axis_of(node) == permutation_.back();
    if (node.attribute("pads") && std::ssize(node.ints_or("pads")) != 2 * rank) return false;
    if (works_by_axis(node)) return node.input(0)->rank() == rank && can_permute_operands(node, permutation_);
    return is_elementwise(node) || (has_axis(node) && axis_of(node)) ||
           (is_norm(node) && node.int_or("axis", -1) == -1 && keeps_last_axis);
  }

  /// A single number, or a vector along an axis that stays last.
  bool is_unaffected(const Value* input) const {
    const int64_t rank = std::ssize(permutation_);
    return input->facts.static_shape().and_then(element_count) == 1 ||
           (input->rank() == 1 && permutation_.back() == rank - 1);
  }

  Value* emit_input(Value* input, Rewriter& rewriter) const {
    if (is_unaffected(input)) return input;
    LayoutEmitter emitter(rewriter, {});
    Dims shape = *input->facts.shape;
    shape.insert(shape.begin(), permutation_.size() - shape.size(), 1);
    return emitter.transpose(emitter.reshape(input, shape), permutation_);
  }

  Ints permutation_;
  int64_t opset_;
  std::vector<Node*> nodes_;
};

bool lift_transpose(Node& transpose, Rewriter& rewriter) {
  const auto permutation = transpose_permutation(transpose);
  Node* last = transpose.input(0)->only_reader() ? transpose.input(0)->producer() : nullptr;
  if (!permutation || !last || permutation->empty()) return false;
  const Region region(*last, *permutation, rewriter.opset());
  const auto added = region.added_transposes();
  return added && *added < 1 && rewriter.replace(transpose.output(), region.emit(rewriter));
}

/// Operands that are all transposed alike need one Transpose, after the operator.
bool sink_transposes(Node& node, Rewriter& rewriter) {
  const auto transposed = std::ranges::find_if(
      node.inputs(), [](const Value* input) { return input && sole_producer(input, "Transpose"); });
  const auto permutation =
      transposed == node.inputs().end() ? std::nullopt : transpose_permutation(*(*transposed)->producer());
  if (!permutation || permutation->empty()) return false;
  const Region region(node, inverse_of(*permutation), rewriter.opset());
  const auto added = region.added_transposes();
  return added && *added < -1 &&
         rewriter.replace(node.output(), LayoutEmitter(rewriter, {}).transpose(region.emit(rewriter), *permutation));
}

bool swaps_last_two(const Node* node) {
  auto permutation = node && node->is("Transpose") ? transpose_permutation(*node) : std::nullopt;
  if (!permutation || permutation->size() < 2) return false;
  std::swap(permutation->back(), (*permutation)[permutation->size() - 2]);
  return std::ranges::is_sorted(*permutation);
}

bool fold_into_gemm(Node& node, Rewriter& rewriter) {
  constexpr int64_t gemm_bias_is_optional = 11;
  const bool can_be_gemm = node.is("Gemm") || (rewriter.opset() >= gemm_bias_is_optional &&
                                               node.input(0)->rank() == 2 && node.input(1)->rank() == 2);
  for (size_t side = 0; side < 2 && can_be_gemm && has_float_kernels(node.output()->type()); ++side) {
    const Node* transpose = sole_producer(node.input(side), "Transpose");
    if (!swaps_last_two(transpose) || transpose->input(0)->initializer) continue;
    const std::string flag = side == 0 ? "transA" : "transB";
    Attributes attributes = node.attributes;
    std::erase_if(attributes, [&](const Attribute& each) { return each.name == flag; });
    attributes.push_back(Attribute::of_int(flag, node.int_or(flag, 0) == 0 ? 1 : 0));
    Values inputs = node.inputs();
    inputs[side] = transpose->input(0);
    return rewriter.replace(node.output(), rewriter.emit("Gemm", inputs, attributes));
  }
  return false;
}

/// (W x')' is x W', whose Transpose folds into the weights.
bool fold_around_product(Node& transpose, Rewriter& rewriter) {
  const Node* product = swaps_last_two(&transpose) ? sole_producer(transpose.input(0), "MatMul") : nullptr;
  const Node* inner = product ? sole_producer(product->input(1), "Transpose") : nullptr;
  if (!swaps_last_two(inner) || !product->input(0)->constant() || product->input(0)->rank() != 2 ||
      product->input(0)->uses().size() > 1)
    return false;
  Value* weights = LayoutEmitter(rewriter, {}).transpose(product->input(0), {1, 0});
  return rewriter.replace(transpose.output(), rewriter.emit("MatMul", {inner->input(0), weights}));
}

}  // namespace

Rules transpose_rules() {
  using enum Exactness;
  return {
      {"sink-transposes", {"Transpose"}, Exact, lift_transpose},
      {"sink-transposes", {"Add", "Concat", "Div", "Max", "Min", "Mul", "Sub", "Sum", "Where"}, Exact, sink_transposes},
      {"sink-transposes", {"Gemm", "MatMul"}, Rounding, fold_into_gemm},
      {"sink-transposes", {"Transpose"}, Rounding, fold_around_product},
  };
}

}  // namespace onnxsmith
