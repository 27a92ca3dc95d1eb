// Changes a model's float type.

#include <algorithm>

#include "base/text.h"
#include "ops/traits.h"
#include "passes/precision/fp32_region.h"
#include "passes/precision/precision.h"
#include "passes/precision/retyper.h"
#include "rewrite/driver.h"

namespace onnxsmith {
namespace {

constexpr ElementType fp32 = ElementType::Float;
constexpr ElementType fp16 = ElementType::Float16;

/// One walk over a model that moves it from one type to another.
struct Conversion {
  Rewriter& rewriter;
  const char* rule;
  Exactness exactness;
  ElementType from;
  ElementType to;
  bool keeps_io_types;
  Retyper retyper{rewriter, Retyper::Edges::Direct};

  Graph& graph() const { return *rewriter.model().graph; }

  template <class IsWanted>
  void move_inputs(IsWanted is_wanted) {
    for (Value* input : graph().inputs()) {
      if (keeps_io_types || input->type() != from || input->sparse_initializer || !is_wanted(*input)) continue;
      rewriter.edit(rule, exactness, graph().sink(), [&] { return retyper.retype_input(*input, to); });
    }
  }

  template <class IsWanted>
  void move_outputs(IsWanted is_wanted) {
    for (size_t i = 0; i < graph().ports.size(); ++i) {
      const Value& output = *graph().outputs()[i];
      // An input that is also an output has one type for both.
      const auto namesake = std::ranges::find(graph().inputs(), graph().ports[i].name, &Value::name);
      const bool is_wanted_here = namesake == graph().inputs().end() ? is_wanted(i) : (*namesake)->type() == to;
      if (keeps_io_types || output.type() != from || !is_wanted_here) continue;
      rewriter.edit(rule, exactness, graph().sink(), [&] { return retyper.retype_output(graph(), i, to); });
    }
    for_each_graph(graph(), [](Graph& each) { each.drop_unused_constants(); });
  }

  template <class IsWanted>
  bool move_branches(Node& node, IsWanted is_wanted) {
    bool changed = false;
    for (size_t i = 0; i < node.outputs().size(); ++i) {
      if (node.output(i) && node.output(i)->type() == from && is_wanted(*node.output(i)))
        changed = retyper.retype_branches(node, i, to);
    }
    return changed;
  }
};

/// Fills and bounds that are only meant to be far out become as far out as fp16 allows.
void saturate_operands(Node& node, const Fp32Region& region, Rewriter& rewriter) {
  // Half the range, which leaves room for the score that it is added to.
  constexpr double lowest_bias = -32768;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    Value* operand = node.input(i);
    if (const auto bound = far_bound(node, i)) {
      rewriter.set_input(node, i,
                         rewriter.constant(Tensor::filled(fp32, operand->constant()->dims(),
                                                          std::clamp(*bound, -largest_fp16, largest_fp16))));
    } else if (i == score_bias_input(node) && region.is_wide(*operand)) {
      rewriter.set_input(node, i, rewriter.emit("Max", {operand, rewriter.scalar(fp32, lowest_bias)}));
    }
  }
}

}  // namespace

bool is_fp16_already(const Model& model) {
  std::map<ElementType, int64_t> nodes;
  bool has_fp16_weights = false;
  for_each_node(*model.graph, [&](const Node& node) {
    if (node.output() && !node.is("Cast")) ++nodes[node.output()->type()];
    for (size_t i = 0; i < node.inputs().size(); ++i)
      has_fp16_weights |= node.input(i) && node.input(i)->type() == fp16 && is_weights(node, i);
  });
  return has_fp16_weights || nodes[fp16] > nodes[fp32] ||
         (nodes[fp16] > 0 && std::ranges::contains(model.graph->inputs(), fp16, &Value::type));
}

void widen(Rewriter& rewriter, const std::vector<ElementType>& types, bool keeps_io_types) {
  for (const ElementType from : types) {
    Conversion conversion{rewriter, "convert-to-fp32", Exactness::Rounding, from, fp32, keeps_io_types};
    const auto all = [](const auto&) { return true; };
    conversion.move_inputs(all);
    edit_each_node(rewriter, conversion.rule, conversion.exactness, [&](Node& node) {
      if (node.is("If")) return conversion.move_branches(node, all);
      return !conversion.retyper.has_moved(node.output()) && conversion.retyper.retype(node, from, fp32) != nullptr;
    });
    conversion.move_outputs(all);
  }
}

Fp16Report narrow(Rewriter& rewriter, const Target& target, const Fp16Options& options, const Ranges& ranges) {
  const Fp32Region region(rewriter.model(), target, options, ranges);
  Fp16Report report{.unmatched = options.forced.unmatched(rewriter.model()), .unmeasured = region.unmeasured()};
  const bool is_fp16 = options.type == fp16;
  Conversion conversion{rewriter,         is_fp16 ? "convert-to-fp16" : "convert-to-bf16",
                        Exactness::Lossy, fp32,
                        options.type,     options.keeps_io_types};
  Retyper& retyper = conversion.retyper;
  const auto is_free = [&](const std::string& where, const std::string* reason, const std::string& terminal = "") {
    if (reason) report.kept.push_back({where, *reason, terminal});
    return reason == nullptr;
  };
  const Values outputs = conversion.graph().outputs();
  conversion.move_inputs(
      [&](const Value& input) { return is_free(text("input '{}'", input.name), region.why_exact(input), input.name); });
  edit_each_node(rewriter, conversion.rule, conversion.exactness, [&](Node& node) {
    if (node.is("If"))
      return conversion.move_branches(node, [&](const Value& output) { return !region.why_exact(output); });
    const auto slots = float_slots(node, rewriter.model().opsets, fp32, options.type);
    if (!slots || retyper.has_moved(node.output())) return false;
    // What only measures or decides takes its operands as they come.
    const auto would_be_cast = [&](const Value* input) {
      return input && input->type() == fp32 && !input->constant() && !retyper.has_moved(input);
    };
    if (!std::ranges::contains(slots->outputs, true) && std::ranges::any_of(node.inputs(), would_be_cast)) return false;
    if (!is_free(node.describe(), region.why_kept(node))) return false;
    if (is_fp16) saturate_operands(node, region, rewriter);
    return retyper.retype(node, fp32, options.type) != nullptr;
  });
  conversion.move_outputs([&](size_t i) {
    const std::string& name = conversion.graph().ports[i].name;
    if (std::ranges::contains(options.fp32_outputs, name)) return false;
    return is_free(text("output '{}'", name), region.why_out_of_range(*outputs[i]), name);
  });
  return report;
}

}  // namespace onnxsmith
