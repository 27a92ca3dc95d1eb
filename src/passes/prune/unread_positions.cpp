#include "passes/prune/unread_positions.h"

#include <algorithm>

#include "analysis/demand.h"
#include "passes/prune/copies.h"
#include "rewrite/emit_layout.h"

namespace onnxsmith {
namespace {

/// Builds the work behind a pick again, on the picked positions.
class Picking {
 public:
  Picking(Rewriter& rewriter, const Pick& pick, Copies& copies)
      : rewriter_(rewriter),
        pick_(pick),
        copies_(copies),
        length_(pick.cut ? (*pick.node->output()->facts.shape)[pick.axis] : Dim(1)) {}

  bool rebuild(const std::vector<PartlyRead>& work) {
    if (!std::ranges::all_of(work, [&](const PartlyRead& each) { return rebuild(each); })) return false;
    Value* result = rebuilt_.at(pick_.node->input(0));
    if (result->rank() != pick_.node->output()->rank()) {
      const Tensor first = Tensor::filled(ElementType::Int64, pick_.node->input(1)->facts.static_shape().value(), 0);
      result = rewriter_.emit("Gather", {result, rewriter_.constant(first)}, pick_.node->attributes);
    }
    return rewriter_.replace(pick_.node->output(), result);
  }

 private:
  Value* reshape(Value* x, const Dims& shape) { return x ? LayoutEmitter(rewriter_, {}).reshape(x, shape) : nullptr; }

  /// The value's shape with only the picked positions.
  Dims shrunk(const Value* value, const Step& positions) const {
    Dims shape = *value->facts.shape;
    Dim& extent = shape[Place::of(positions, shape).value().axis];
    extent = exact_div(extent, positions.extent).value() * length_;
    return shape;
  }

  Value* emit_pick(Value* value, const Step& positions) {
    Dims shape = *value->facts.shape;
    auto [axis, stride] = Place::of(positions, shape).value();
    if (shape[axis] != positions.extent) {
      const Dims parts{exact_div(shape[axis], stride * positions.extent).value(), positions.extent, stride};
      shape.insert_range(shape.erase(shape.begin() + axis++), parts);
    }
    Value* x = reshape(value, shape);
    if (!x) return nullptr;
    x = pick_.cut ? emit_slice(rewriter_, x, {{axis, pick_.cut->start, pick_.cut->end, pick_.cut->step}})
                  : rewriter_.emit("Gather", {x, rewriter_.ints(constant_ints(pick_.node->input(1)).value())},
                                   {Attribute::of_int("axis", axis)});
    return std::ssize(shape) == value->rank() ? x : reshape(x, shrunk(value, positions));
  }

  Value* part_of(Value* value, const Step& positions) {
    if (rebuilt_.contains(value)) return rebuilt_.at(value);
    auto& known = picked_[value];
    const auto same = std::ranges::find(known, positions, &Picked::first);
    return same != known.end() ? same->second : known.emplace_back(positions, emit_pick(value, positions)).second;
  }

  bool rebuild(const PartlyRead& work) {
    const Node& node = *work.node;
    Values inputs = node.inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto positions = work.inputs[i];
      if (!positions) continue;
      inputs[i] = part_of(inputs[i], *positions);
      if (!inputs[i]) return false;
    }
    if (node.is("Expand")) {
      inputs[1] = LayoutEmitter(rewriter_, {inputs[0]}).sizes(shrunk(node.output(), work.positions));
      if (!inputs[1]) return false;
    }
    const Values results = keeps_order(node) ? Values{reshape(inputs[0], shrunk(node.output(), work.positions))}
                                             : copies_.emit(rewriter_, node, inputs, node.attributes);
    for (size_t i = 0; i < results.size(); ++i) rebuilt_[node.output(i)] = results[i];
    return results[0] != nullptr;
  }

  using Picked = std::pair<Step, Value*>;
  Rewriter& rewriter_;
  const Pick& pick_;
  Copies& copies_;
  Dim length_;
  std::unordered_map<const Value*, Value*> rebuilt_;
  std::unordered_map<const Value*, std::vector<Picked>> picked_;
};

bool pick_earlier(Rewriter& rewriter, const Node& reader, Copies& copies) {
  // Anything else costs about as much as picking from its inputs.
  const auto multiplies = [](const PartlyRead& each) {
    return each.node->is_any({"MatMul", "Gemm", "com.microsoft::MatMulNBits"}) || is_plain_attention(*each.node);
  };
  const auto pick = Pick::of(reader);
  const std::vector<PartlyRead> work = pick ? work_behind(*pick) : std::vector<PartlyRead>{};
  return pick && std::ranges::any_of(work, multiplies) && Picking(rewriter, *pick, copies).rebuild(work);
}

}  // namespace

bool skip_unread_positions(Rewriter& rewriter) {
  Copies copies("_picked");
  const size_t edits = rewriter.log().size();
  edit_each_node(rewriter, unread_positions_rule, Exactness::Rounding,
                 [&](Node& node) { return pick_earlier(rewriter, node, copies); });
  copies.restore_lineage();
  return rewriter.log().size() > edits;
}

bool skip_unread_positions(Rewriter& rewriter, Node& reader) {
  Copies copies("_picked");
  const auto change = [&] { return pick_earlier(rewriter, reader, copies); };
  return rewriter.edit(unread_positions_rule, Exactness::Rounding, reader, change).has_value();
}

}  // namespace onnxsmith
