#include "passes/surgery/summaries.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "analysis/assumptions.h"
#include "analysis/input_usage.h"
#include "base/error.h"
#include "passes/prune/unread_positions.h"
#include "rewrite/builder.h"

namespace onnxsmith {
namespace {

using enum Summary::Kind;

constexpr const char* pooled_name = "sentence_embedding";
constexpr int64_t sum_takes_axes = 13;
constexpr int64_t reduce_takes_axes = 18;
constexpr double least_length = 1e-12;
/// What sentence-transformers gives as the maximum of no token, as far as the type reaches.
double empty_maximum(ElementType type) { return type == ElementType::Float16 ? -65504 : -1e9; }

std::vector<DeclaredDim>* declared_shape(Port& port) {
  auto& type = port.declaration.type;
  return type && type->shape && type->shape->size() == 3 ? &*type->shape : nullptr;
}

/// Puts what `make` gives for an output in its place. Returns that.
template <class Make>
Value* replace_output(Rewriter& rewriter, Graph& graph, size_t port, Make make) {
  Value* old = graph.outputs()[port];
  // The port keeps the name, and with it the declaration.
  if (!old->is_input()) old->name += "_whole";
  rewriter.edit("summarize", Exactness::Lossy, graph.sink(),
                [&] { return rewriter.set_input(graph.sink(), port, make(old)); });
  return graph.outputs()[port];
}

/// Returns whether each product behind the output now gets one position.
bool keep_last_position(Rewriter& rewriter, Graph& graph, size_t port) {
  if (auto* shape = declared_shape(graph.ports[port])) (*shape)[1] = {1};
  Value* output = graph.outputs()[port];
  // A merged decoder has a head in each branch.
  if (Node* choice = output->made_by("If"); choice && output->uses().size() == 1) {
    const size_t index = std::ranges::find(choice->outputs(), output) - choice->outputs().begin();
    bool saves_work = true;
    for (Graph* branch : choice->subgraphs()) saves_work = keep_last_position(rewriter, *branch, index) && saves_work;
    output->declaration.reset();
    if (output->facts.shape) (*output->facts.shape)[1] = 1;
    return saves_work;
  }
  Value* last = replace_output(rewriter, graph, port, [&](Value* all) {
    return rewriter.emit("Gather", {all, rewriter.ints({-1})}, {Attribute::of_int("axis", 1)});
  });
  return skip_unread_positions(rewriter, *last->producer());
}

/// Refuses to guess, since a wrong mask gives plausible vectors.
Value* find_mask(const Graph& graph, std::vector<std::string>& warnings) {
  Values masks;
  bool takes_tokens = false;
  for (Value* input : graph.inputs()) {
    if (input->rank() != 2 || input->initializer) continue;
    const InputUsage usage = usage_of(*input);
    takes_tokens = takes_tokens || !usage.limits.empty();
    if (input->type() == ElementType::Bool || (is_integer(input->type()) && usage.is_mask)) masks.push_back(input);
  }
  if (masks.size() > 1) refuse("--pooling: both '{}' and '{}' may mark the padding", masks[0]->name, masks[1]->name);
  if (masks.empty() && takes_tokens)
    warnings.emplace_back("no integer input is used as an attention mask, so the pooling covers padded positions too");
  if (!masks.empty() && masks[0]->type() == ElementType::Bool)
    refuse("--pooling: '{}' is boolean, so true may mean a token or padding; export the model with an integer mask",
           masks[0]->name);
  return masks.empty() ? nullptr : masks[0];
}

Value* emit_pooling(Rewriter& rewriter, Summary::Kind kind, Value* states, Value* mask) {
  const Builder b(rewriter);
  const auto reduce = [&](const char* how, Value* x) {
    return emit_with_axes(rewriter, "Squeeze", emit_with_axes(rewriter, how, x, {1}, reduce_takes_axes), {1},
                          sum_takes_axes);
  };
  if (kind == FirstToken || (kind == LastToken && !mask)) return b.pick(states, 1, kind == FirstToken ? 0 : -1);
  if (!mask) return reduce(kind == Mean ? "ReduceMean" : "ReduceMax", states);
  Value* is_token = b.cast(mask, ElementType::Bool);
  if (kind == Maximum)
    return reduce("ReduceMax",
                  b("Where", {b.unsqueeze(is_token, {2}), states, b.number(states, empty_maximum(states->type()))}));
  Value* weights = b.cast(is_token, ElementType::Float);
  Value* count = emit_with_axes(rewriter, "ReduceSum", weights, {1}, sum_takes_axes);
  // Dividing first keeps the sum within the range of fp16.
  weights = kind == Mean ? b("Div", {weights, b("Max", {count, b.number(count, 1)})})
                         : b.cast(b("And", {is_token, b("Equal", {b("CumSum", {weights, b.integer(1)}), count})}),
                                  ElementType::Float);
  Value* sums = b("MatMul", {b.unsqueeze(b.cast(weights, states->type()), {1}), states});
  return emit_with_axes(rewriter, "Squeeze", sums, {1}, sum_takes_axes);
}

Value* emit_unit_vectors(Rewriter& rewriter, Value* vectors) {
  const Builder b(rewriter);
  Value* x = vectors->type() == ElementType::Double ? vectors : b.cast(vectors, ElementType::Float);
  Value* length = emit_with_axes(rewriter, "ReduceL2", x, {-1}, reduce_takes_axes);
  return b.cast(b("Div", {x, b("Max", {length, b.number(x, least_length)})}), vectors->type());
}

double pooled(Summary::Kind kind, const std::vector<double>& column, ElementType type) {
  if (column.empty()) return kind == Maximum ? empty_maximum(type) : 0;
  if (kind == Mean) return std::reduce(column.begin(), column.end()) / static_cast<double>(column.size());
  if (kind == Maximum) return std::ranges::max(column);
  return kind == FirstToken ? column.front() : column.back();
}

}  // namespace

Tensor Summary::expected(const Tensor& output, const std::map<std::string, Tensor>& feeds) const {
  Ints dims = output.dims();
  std::vector<double> numbers = output.doubles();
  const int64_t width = dims.back();
  if (kind != None) {
    const std::vector<double> marks = mask.empty() ? std::vector{1.0} : feeds.at(mask).doubles();
    const std::vector<double> states = std::exchange(numbers, {});
    for (const auto [sample, feature] :
         std::views::cartesian_product(std::views::iota(int64_t{0}, dims[0]), std::views::iota(int64_t{0}, width))) {
      std::vector<double> column;
      for (int64_t token = sample * dims[1]; token < (sample + 1) * dims[1]; ++token) {
        if (marks[token % marks.size()] != 0) column.push_back(states[token * width + feature]);
      }
      numbers.push_back(pooled(kind, column, output.type()));
    }
    dims = pools() ? Ints{dims[0], width} : Ints{dims[0], 1, width};
  }
  if (normalizes && width > 0) {
    for (const auto row : numbers | std::views::chunk(width)) {
      const double length = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
      for (double& number : row) number /= std::max(length, least_length);
    }
  }
  return Tensor::from_doubles(output.type(), dims, numbers);
}

std::vector<std::string> summarize_output(Rewriter& rewriter, Summary& summary, bool keeps_name) {
  Model& model = rewriter.model();
  Graph& graph = *model.graph;
  const char* flag = summary.pools() ? "--pooling" : (summary.kind == None ? "--normalize" : "--last-position");
  if (graph.ports.empty()) refuse("{}: it has no output", flag);
  Port& port = graph.ports[0];
  const Value* output = graph.outputs()[0];
  const bool has_positions = output->rank() == 3 || (output->rank() < 0 && declared_shape(port));
  if (!is_float(output->type()) || (summary.kind == None ? output->rank() == 0 : !has_positions))
    refuse("{}: the first output, '{}', does not hold floats [batch, {}features]; choose another with --keep-outputs",
           flag, port.name, summary.kind == None ? "" : "positions, ");
  if (rewriter.opset() < Builder::oldest_opset)
    refuse("{} needs opset {} or later; convert the model with optimize --opset", flag, Builder::oldest_opset);
  const auto is_taken = std::ranges::contains(graph.ports | std::views::drop(1), pooled_name, &Port::name);
  if (summary.pools() && !keeps_name && is_taken)
    refuse("--pooling: it has an output '{0}' already; --keep-outputs {0} drops the others", pooled_name);

  // Zeros at padded positions are no longer where the entry says, and the last position may be one of them.
  Assumptions assumed = assumptions_of(model);
  if (summary.kind != None &&
      std::erase_if(assumed.unread, [&](const UnreadPadding& each) { return each.output == port.name; }) > 0) {
    if (summary.kind == LastPosition || summary.kind == FirstToken)
      refuse("{}: '{}' holds zeros at padded positions; edit the model as it was before --assume padding-unread", flag,
             port.name);
    set_assumptions(model, assumed);
  }

  std::vector<std::string> warnings;
  if (summary.kind == LastPosition && !keep_last_position(rewriter, graph, 0))
    warnings.push_back(text("'{}' is smaller now, but is still computed for all positions first", port.name));
  if (summary.pools()) {
    Value* mask = summary.kind == FirstToken ? nullptr : find_mask(graph, warnings);
    if (mask) summary.mask = mask->name;
    replace_output(rewriter, graph, 0,
                   [&](Value* states) { return emit_pooling(rewriter, summary.kind, states, mask); });
    if (auto* shape = declared_shape(port)) shape->erase(shape->begin() + 1);
    if (!keeps_name) port.name = pooled_name;
  }
  if (summary.normalizes) replace_output(rewriter, graph, 0, [&](Value* x) { return emit_unit_vectors(rewriter, x); });
  return warnings;
}

}  // namespace onnxsmith
