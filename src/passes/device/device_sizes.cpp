// Range is the one operator that takes numbers from the CPU and leaves them on the device, without a copy.

#include <algorithm>

#include "passes/device/device.h"
#include "rewrite/builder.h"
#include "target/kernel_registry.h"
#include "target/placement.h"

namespace onnxsmith {
namespace {

class SizeMover {
 public:
  SizeMover(Rewriter& rewriter, const Target& target)
      : rewriter_(rewriter), b_(rewriter), target_(target), sizes_(host_sizes(rewriter.model())) {}

  bool move(Node& node) {
    if (sizes_.contains(node.output()) || !has_kernel(target_, node, rewriter_.opset())) return false;
    if (shift_range(node)) return true;
    const Values inputs = with_device_inputs(node, 0);
    bool has_changed = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] != node.input(i)) has_changed = rewriter_.set_input(node, i, inputs[i]);
    }
    return has_changed;
  }

 private:
  /// Positions that follow a cache.
  bool shift_range(Node& add) {
    if (!add.is("Add") || !is_integer(add.output()->type())) return false;
    return std::ranges::any_of(add.inputs(), [&](Value* shift) {
      const Node* range = other_operand(add, shift)->made_by("Range");
      return range && sizes_.contains(shift) && shift->rank() == 0 &&
             rewriter_.replace(add.output(), b_("Range", {b_.plus(range->input(0), shift),
                                                          b_.plus(range->input(1), shift), range->input(2)}));
    });
  }

  Values with_device_inputs(const Node& node, int depth) {
    Values inputs = node.inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (sizes_.contains(inputs[i]) && !is_read_on_host(node, i)) inputs[i] = on_device(inputs[i], depth);
    }
    return inputs;
  }

  /// The value itself where that cannot be done.
  Value* on_device(Value* size, int depth) {
    if (const auto known = moved_.find(size); known != moved_.end()) return known->second;
    constexpr int64_t most_numbers = 8;
    constexpr int deepest = 16;
    const auto shape = size->facts.static_shape();
    const int64_t count = shape.and_then(element_count).value_or(0);
    const Node& node = *size->producer();
    Value* result = size;
    if (is_integer(size->type()) && count > 0 && count <= most_numbers &&
        target_.registry().has_type("Range", size->type(), target_.runtime)) {
      result = by_ranges(size, *shape, count);
    } else if (depth < deepest && !node.is_any({"Shape", "Size"}) && node.outputs().size() == 1 &&
               has_kernel(target_, node, rewriter_.opset())) {
      result = b_(node.kind(), with_device_inputs(node, depth + 1), node.attributes);
    }
    return moved_[size] = result;
  }

  Value* by_ranges(Value* size, const Ints& shape, int64_t count) const {
    Value* one = b_.number(size, 1);
    Value* list = shape.size() > 1 ? b_.reshape(size, {count}) : size;
    Values parts;
    for (int64_t i = 0; i < count; ++i) {
      Value* number = shape.empty() ? size : b_.pick(list, 0, i);
      parts.emplace_back(b_("Range", {number, b_.plus(number, one), one}))->facts.shape = Dims{1};
    }
    Value* all = count == 1 ? parts[0] : b_.concat(parts, 0);
    return shape.size() == 1 ? all : b_.reshape(all, shape);
  }

  Rewriter& rewriter_;
  Builder b_;
  const Target& target_;
  ValueSet sizes_;
  std::unordered_map<const Value*, Value*> moved_;
};

}  // namespace

void move_sizes_to_device(Rewriter& rewriter, const Target& target) {
  if (rewriter.opset() < Builder::oldest_opset) return;
  SizeMover mover(rewriter, target);
  edit_main_graph(rewriter, device_sizes_rule, [&](Node& node) { return mover.move(node); });
}

}  // namespace onnxsmith
