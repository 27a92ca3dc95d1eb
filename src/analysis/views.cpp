#include "analysis/views.h"

#include <cmath>

#include "ops/operands.h"
#include "ops/shape_rules.h"

namespace onnxsmith {
namespace {

std::optional<View> through_slice(const Node& slice, View view, const SizeRelations& relations) {
  const auto cuts = slice_axes(slice);
  if (!cuts) return std::nullopt;
  for (const auto& [axis, start, end, step] : *cuts) {
    const auto span = slice_span(start, end, step, extent_of(view.axes[axis]), relations);
    const auto next = span ? view.sliced(axis, span->start, span->length, step) : std::nullopt;
    if (!next) return std::nullopt;
    view = *next;
  }
  return view;
}

std::optional<View> through_split(const Value& output, const View& view) {
  const Node& split = *output.producer();
  const auto axis = normalize_axis(split.int_or("axis", 0), output.rank());
  Dim start = 0;
  for (const Value* piece : split.outputs()) {
    if (!axis || !piece || !piece->facts.shape) break;
    if (piece == &output) return view.sliced(*axis, start, (*piece->facts.shape)[*axis]);
    start = start + (*piece->facts.shape)[*axis];
  }
  return std::nullopt;
}

std::optional<View> through_gather(const Node& gather, const View& view) {
  const auto axis = normalize_axis(gather.int_or("axis", 0), gather.input(0)->rank());
  const auto indices = constant_ints(gather.input(1));
  if (!axis || !indices || indices->size() != 1) return std::nullopt;
  const auto index = normalize_axis(indices->front(), extent_of(view.axes[*axis]).constant().value_or(0));
  return index ? view.sliced(*axis, *index, 1) : std::nullopt;
}

std::optional<View> through_tile(const Node& tile, View view) {
  const auto& repeats = tile.input(1)->facts.contents;
  if (!repeats || repeats->size() != view.axes.size()) return std::nullopt;
  for (size_t axis = 0; axis < view.axes.size(); ++axis) {
    view.axes[axis].insert(view.axes[axis].begin(), {(*repeats)[axis], 0});
    view.axes[axis] = normalized(view.axes[axis]);
  }
  return view;
}

bool is_view(const Node& node) {
  return is_layout(node) || node.is("Expand") || node.is("Tile") || node.is("Slice") || node.is("Split") ||
         (node.is("Gather") && node.input(1)->constant());
}

}  // namespace

bool keeps_order(const Node& node) {
  return node.is("Reshape") || node.is("Squeeze") || node.is("Unsqueeze") || node.is("Flatten");
}

bool is_layout(const Node& node) { return keeps_order(node) || node.is("Transpose"); }
bool only_measures(const Node& node) { return node.is("Shape") || node.is("Size"); }

Node* only_data_reader(const Value* value) {
  Node* reader = nullptr;
  for (const Use use : value->uses()) {
    if (only_measures(*use.node)) continue;
    if (reader && reader != use.node) return nullptr;
    reader = use.node;
  }
  return reader && &reader->graph() == &value->graph() && reader != &value->graph().sink() ? reader : nullptr;
}

std::optional<View> view_through(const Value& output, const View& input, const SizeRelations& relations) {
  const Node& node = *output.producer();
  if (!output.facts.shape) return std::nullopt;
  const Dims& shape = *output.facts.shape;
  std::optional<View> view;
  if (keeps_order(node)) return input.reshaped(shape);
  if (node.is("Expand")) return input.expanded(shape);
  if (node.is("Slice")) view = through_slice(node, input, relations);
  if (node.is("Tile")) view = through_tile(node, input);
  if (node.is("Split")) view = through_split(output, input);
  if (node.is("Gather"))
    view = through_gather(node, input).and_then([&](const View& one) { return one.reshaped(shape); });
  if (const auto permutation = node.is("Transpose") ? transpose_permutation(node) : std::nullopt)
    view = input.transposed(*permutation);
  return view && view->shape() == shape ? view : std::nullopt;
}

std::optional<Scaled> as_scaled(const Node& node) {
  if (!node.is("Mul") && !node.is("Div")) return std::nullopt;
  const size_t constant = node.is("Mul") && node.input(0)->constant() ? 0 : 1;
  Value* x = node.input(1 - constant);
  const double number = constant_scalar(node.input(constant)).value_or(0);
  if (number == 0 || !std::isfinite(number) || !is_float(x->type()) || node.input(constant)->rank() > x->rank())
    return std::nullopt;
  return Scaled{x, node.is("Div") ? 1 / number : number};
}

Traced trace(Value* value, const SizeRelations& relations, Through through) {
  constexpr size_t longest = 32;
  Values chain{value};
  while (chain.size() < longest && chain.back()->producer() &&
         (through == Through::ViewsAndOutputs || !chain.back()->is_output())) {
    const Node& node = *chain.back()->producer();
    const auto scaled = through == Through::ViewsAndScales ? as_scaled(node) : std::nullopt;
    Value* earlier = scaled ? scaled->x : (is_view(node) ? node.input(0) : nullptr);
    if (!earlier || !earlier->facts.shape) break;
    chain.push_back(earlier);
  }
  Traced traced = Traced::itself(chain.back());
  for (size_t i = chain.size() - 1; i-- > 0;) {
    const auto scaled = as_scaled(*chain[i]->producer());
    if (scaled && chain[i]->facts.shape == chain[i + 1]->facts.shape) {
      traced.scale *= scaled->factor;
      continue;
    }
    auto view = view_through(*chain[i], traced.view, relations);
    if (!view) {
      traced = Traced::itself(chain[i + 1]);
      view = view_through(*chain[i], traced.view, relations);
    }
    traced = view ? Traced{traced.source, *std::move(view), traced.scale} : Traced::itself(chain[i]);
  }
  return traced;
}

}  // namespace onnxsmith
