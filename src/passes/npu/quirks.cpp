// What rknn-toolkit2 gets wrong in a valid model.

#include <algorithm>

#include "passes/npu/npu.h"

namespace onnxsmith {
namespace {

/// It writes the sizes that 0 and -1 stand for into the constant, for all its readers.
bool own_target(Node& reshape, Rewriter& rewriter) {
  const Value* target = reshape.input(1);
  if (!target->constant() || target->uses().size() == 1 ||
      std::ranges::all_of(target->constant()->integers(), [](int64_t size) { return size > 0; }))
    return false;
  Value* copy = reshape.graph().add_constant(*target->constant());
  copy->facts = target->facts;
  return rewriter.set_input(reshape, 1, copy);
}

/// It works out a Shape for each set of sizes, but not a Size.
bool multiply_shape(Node& size, Rewriter& rewriter) {
  if (measure_elsewhere(size, size.inputs(), rewriter)) return true;
  Value* shape = rewriter.emit("Shape", size.inputs());
  return rewriter.replace(size.output(), rewriter.emit("ReduceProd", {shape}, {Attribute::of_int("keepdims", 0)}));
}

/// It looks every output up by its name.
bool name_all_outputs(Node& node, Rewriter& rewriter) {
  if (!std::ranges::contains(node.outputs(), nullptr) || !node.subgraphs().empty()) return false;
  Values outputs = rewriter.emit_node(node.kind(), node.inputs(), node.attributes, node.outputs().size()).outputs();
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = node.output(i) ? outputs[i] : nullptr;
  return rewriter.replace(node, outputs);
}

}  // namespace

Rules npu_quirk_rules() {
  return {{respell_rule, {"Reshape"}, Exactness::Exact, own_target},
          {respell_rule, {"Size"}, Exactness::Exact, multiply_shape},
          {respell_rule, {"GRU", "LSTM"}, Exactness::Exact, name_all_outputs}};
}

}  // namespace onnxsmith
