#include "ops/adapters.h"

#include <algorithm>

#include "ops/operands.h"

namespace onnxsmith {
namespace {

/// A graph of one node, whose first input is the original's.
struct Adapter {
  Adapter(const Node& original, const char* kind, Attributes attributes) {
    for (const Value* input : original.inputs()) {
      if (input) graph->add_input("");
    }
    node = &graph->append(kind, {graph->inputs()[0]});
    node->attributes = std::move(attributes);
    graph->add_output(node->output(), {});
  }

  void set_constant(size_t index, Tensor tensor) const {
    node->set_input(index, graph->add_constant(std::move(tensor)));
  }

  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  Node* node;
};

std::unique_ptr<Graph> axes_to_attribute(const Node& node, Attributes attributes) {
  const auto axes = ints_operand(node, "axes", 1);
  if (!axes || std::ranges::contains(attributes, "noop_with_empty_axes", &Attribute::name)) return nullptr;
  if (!axes->empty()) attributes.push_back(Attribute::of_ints("axes", *axes));
  return Adapter(node, node.kind().c_str(), std::move(attributes)).graph;
}

/// libonnx does this too, but takes milliseconds for each node.
std::unique_ptr<Graph> axes_to_input(const Node& node, Attributes attributes) {
  std::erase_if(attributes, [](const Attribute& each) { return each.name == "axes"; });
  Adapter adapter(node, node.kind().c_str(), std::move(attributes));
  adapter.set_constant(1, Tensor::vector(node.ints_or("axes")));
  return std::move(adapter.graph);
}

std::unique_ptr<Graph> pads_to_inputs(const Node& node) {
  Adapter adapter(node, "Pad", {Attribute::of_string("mode", node.string_or("mode", "constant"))});
  adapter.set_constant(1, Tensor::vector(node.ints_or("pads")));
  if (node.float_or("value", 0) == 0) return std::move(adapter.graph);
  if (!is_numeric(node.input(0)->type())) return nullptr;
  adapter.set_constant(2, Tensor::filled(node.input(0)->type(), {}, node.float_or("value", 0)));
  return std::move(adapter.graph);
}

std::unique_ptr<Graph> limits_to_inputs(const Node& node) {
  if (!is_numeric(node.input(0)->type())) return nullptr;
  Adapter adapter(node, "Clip", {});
  if (node.attribute("min"))
    adapter.set_constant(1, Tensor::filled(node.input(0)->type(), {}, node.float_or("min", 0)));
  if (node.attribute("max"))
    adapter.set_constant(2, Tensor::filled(node.input(0)->type(), {}, node.float_or("max", 0)));
  return std::move(adapter.graph);
}

/// Upsample and the first Resize map coordinates without the half pixel that later became the default.
std::unique_ptr<Graph> to_newer_resize(const Node& node, int64_t to) {
  const std::string mode = node.string_or("mode", "nearest") == "nearest" ? "nearest" : "linear";
  Adapter adapter(node, to == 9 ? "Upsample" : "Resize", {Attribute::of_string("mode", mode)});
  const size_t scales_input = to >= 11 ? 2 : 1;
  if (const Attribute* listed = node.attribute("scales")) {
    const std::vector<double> scales(listed->floats.begin(), listed->floats.end());
    adapter.set_constant(scales_input, Tensor::from_doubles(ElementType::Float, {std::ssize(scales)}, scales));
  } else {
    adapter.node->set_input(scales_input, adapter.graph->inputs().at(1));
  }
  if (to < 11) return std::move(adapter.graph);
  adapter.set_constant(1, Tensor::filled(ElementType::Float, {0}, 0));
  adapter.node->attributes.push_back(Attribute::of_string("coordinate_transformation_mode", "asymmetric"));
  if (mode != "nearest") return std::move(adapter.graph);
  // It rounded down when enlarging and up when shrinking, and one node can now do only one of those.
  const Tensor* scales = node.is("Resize") ? node.input(1)->constant() : nullptr;
  const auto [least, most] =
      scales && scales->count() > 0 ? std::ranges::minmax(scales->doubles()) : std::ranges::minmax_result{0.0, 2.0};
  if (node.is("Resize") && least < 1 && most > 1) return nullptr;
  adapter.node->attributes.push_back(
      Attribute::of_string("nearest_mode", node.is("Upsample") || least >= 1 ? "floor" : "ceil"));
  return std::move(adapter.graph);
}

std::unique_ptr<Graph> renamed(const Node& node, const char* kind) {
  Adapter adapter(node, kind, node.attributes);
  for (size_t i = 1; i < adapter.graph->inputs().size(); ++i) adapter.node->set_input(i, adapter.graph->inputs()[i]);
  return std::move(adapter.graph);
}

/// Before opset 20 it took only images, and named its modes for those.
std::unique_ptr<Graph> to_older_grid_sample(const Node& node) {
  const std::string mode = node.string_or("mode", "linear");
  if (node.input(0)->rank() != 4) return nullptr;
  Adapter adapter(node, "GridSample",
                  {Attribute::of_string("mode", mode == "nearest" ? mode : "bi" + mode),
                   Attribute::of_string("padding_mode", node.string_or("padding_mode", "zeros")),
                   Attribute::of_int("align_corners", node.int_or("align_corners", 0))});
  adapter.node->set_input(1, adapter.graph->inputs().at(1));
  return std::move(adapter.graph);
}

}  // namespace

std::unique_ptr<Graph> adapt(const Node& node, const Attributes& attributes, int64_t from, int64_t to) {
  const auto goes_up_to = [&](int64_t version) { return from < version && to >= version; };
  const int64_t axes_as_input = node.is("ReduceSum") || !node.kind().starts_with("Reduce") ? 13 : 18;
  const bool has_axes = node.kind().starts_with("Reduce") || node.is("Squeeze") || node.is("Unsqueeze");
  if (has_axes && from >= axes_as_input && to < axes_as_input && to >= 11) return axes_to_attribute(node, attributes);
  if (has_axes && goes_up_to(axes_as_input) && !node.ints_or("axes").empty()) return axes_to_input(node, attributes);
  if (node.is("GridSample") && from >= 20 && to < 20) return to_older_grid_sample(node);
  if (node.is("Pad") && goes_up_to(11) && node.attribute("pads")) return pads_to_inputs(node);
  if (node.is("DynamicSlice") && goes_up_to(10)) return renamed(node, "Slice");
  if (node.is("Clip") && goes_up_to(11)) return limits_to_inputs(node);
  if ((node.is("Upsample") && to > from && to >= 9) || (node.is("Resize") && goes_up_to(11)))
    return to_newer_resize(node, to);
  return nullptr;
}

}  // namespace onnxsmith
