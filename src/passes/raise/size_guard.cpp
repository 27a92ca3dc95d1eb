// The check reshapes a zero to a size of 1 for each tie that holds, and of 2 for each that does not.
// The zero is then added to a small tensor, so that no tool takes the check for dead code.

#include "passes/raise/size_guard.h"

#include <array>
#include <numeric>

#include "analysis/views.h"
#include "base/text.h"
#include "rewrite/match.h"

namespace onnxsmith {
namespace {

/// A read of the tensor that is likely to be smallest: an input of few axes.
std::optional<Use> cheapest_read(const Graph& graph) {
  const auto cost = [](Use use) {
    const Value& value = *use.node->input(use.index);
    return std::tuple(only_measures(*use.node), !value.is_input(), value.rank() < 0, value.rank());
  };
  std::optional<Use> best;
  for (Node& node : graph) {
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      const Value* value = node.input(i);
      using enum ElementType;
      const bool fits = value && !value->initializer &&
                        std::ranges::contains(std::array{Int64, Int32, Float, Float16, Double}, value->type());
      if (fits && (!best || cost({&node, i}) < cost(*best))) best = {&node, i};
    }
  }
  return best;
}

/// Picks sizes from the inputs' shapes, with one Shape node for each input.
class SizeReader {
 public:
  SizeReader(Rewriter& rewriter, const std::vector<AxisTie>& ties) : rewriter_(rewriter) {
    for (const AxisTie& tie : ties) {
      for (const std::string& name : {tie.axis.input, tie.equals.input}) {
        if (places_.contains(name)) continue;
        Value* input = *std::ranges::find(rewriter.model().graph->inputs(), name, &Value::name);
        shapes_.push_back(rewriter.emit("Shape", {input}));
        places_[name] = {shapes_.back(), count_, input->rank()};
        count_ += input->rank();
      }
    }
  }

  /// An axis without an input stands for the number 1.
  Value* read(const std::vector<InputAxis>& axes) {
    const bool is_of_one_input = !axes[0].input.empty() && std::ranges::all_of(axes, [&](const InputAxis& each) {
      return each.input == axes[0].input;
    });
    Ints indices;
    for (const auto& [input, axis] : axes)
      indices.push_back(input.empty() ? count_ : axis + (is_of_one_input ? 0 : places_.at(input).start));
    if (!is_of_one_input) return rewriter_.emit("Gather", {all(), rewriter_.ints(indices)});
    const Place& place = places_.at(axes[0].input);
    Ints whole(place.rank);
    std::ranges::iota(whole, 0);
    return indices == whole ? place.shape : rewriter_.emit("Gather", {place.shape, rewriter_.ints(indices)});
  }

 private:
  struct Place {
    Value* shape;
    int64_t start;
    int64_t rank;
  };

  Value* all() {
    if (all_ != nullptr) return all_;
    shapes_.push_back(rewriter_.ints({1}));
    return all_ = rewriter_.emit("Concat", shapes_, {Attribute::of_int("axis", 0)});
  }

  Rewriter& rewriter_;
  std::map<std::string, Place> places_;
  Values shapes_;
  int64_t count_ = 0;
  Value* all_ = nullptr;
};

/// One truth value for each tie.
Value* emit_tests(Rewriter& rewriter, const std::vector<AxisTie>& ties) {
  SizeReader reader(rewriter, ties);
  std::vector<InputAxis> axes;
  std::vector<InputAxis> wanted;
  std::vector<InputAxis> also_allowed;
  for (const AxisTie& tie : ties) {
    axes.push_back(tie.axis);
    wanted.push_back(tie.equals);
    also_allowed.push_back(tie.or_one ? InputAxis{} : tie.equals);
  }
  Value* sizes = reader.read(axes);
  Value* equal = rewriter.emit("Equal", {sizes, reader.read(wanted)});
  if (also_allowed == wanted) return equal;
  return rewriter.emit("Or", {equal, rewriter.emit("Equal", {sizes, reader.read(also_allowed)})});
}

}  // namespace

void guard_sizes(Rewriter& rewriter, Graph& graph, const std::vector<AxisTie>& ties) {
  const auto read = cheapest_read(graph);
  if (!read) return;  // the graph computes nothing any more
  Node& reader = *read->node;
  Value* carrier = reader.input(read->index);
  // OpenVINO trusts the names of axes, and so folds a comparison of single sizes. It keeps one of lists.
  const auto tested = ties.size() == 1 ? std::vector(2, ties[0]) : ties;
  rewriter.edit("guard-sizes", Exactness::Exact, reader, [&] {
    Value* target = emit_cast(rewriter, emit_tests(rewriter, tested), ElementType::Int64);
    if (std::ssize(tested) > std::max<int64_t>(carrier->rank(), 1)) target = rewriter.emit("ReduceProd", {target});
    // A size of 0 would copy an axis, and OpenVINO gives a scalar one.
    target = rewriter.emit("Sub", {rewriter.scalar(ElementType::Int64, 2), target});
    // Adding -0 changes no float. OpenVINO would take a Sub for a dequantization, and then fail to compile.
    Node& check = rewriter.emit_node("Reshape", {rewriter.scalar(carrier->type(), -0.0), target});
    check.name = "onnxsmith assumes that " + join(Assumptions{.ties = ties}.describe(), "; ");
    Value* zero = check.output();
    if (carrier->rank() < 1) zero = rewriter.emit("Gather", {zero, rewriter.scalar(ElementType::Int64, 0)});
    return rewriter.set_input(reader, read->index, rewriter.emit("Add", {carrier, zero}));
  });
}

}  // namespace onnxsmith
