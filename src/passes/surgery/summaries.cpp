#include "passes/surgery/summaries.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "algebra/size_names.h"
#include "analysis/assumptions.h"
#include "analysis/input_usage.h"
#include "analysis/padding.h"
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

/// [batch, features, positions]: a fixed size, and then an input's open length.
bool has_positions_last(const Value& states, const Values& inputs) {
  if (states.rank() != 3) return false;
  const Dims& shape = *states.facts.shape;
  return shape[1].is_constant() && !shape[2].is_constant() && std::ranges::any_of(inputs, [&](const Value* input) {
           return input->rank() >= 2 && std::ranges::any_of(*input->facts.shape | std::views::drop(1), [&](Dim length) {
                    return length == shape[2] || are_namesakes(length, shape[2]);
                  });
         });
}

/// Refuses to guess, since a wrong mask gives plausible vectors.
std::optional<PaddingInput> find_mask(Rewriter& rewriter, const std::string& named, const Value& states) {
  const Values& inputs = rewriter.model().graph->inputs();
  std::vector<PaddingInput> masks = padding_inputs(rewriter.model(), rewriter.relations());
  if (!named.empty()) {
    const auto input = std::ranges::find(inputs, named, &Value::name);
    if (input == inputs.end() && named == "none") return std::nullopt;
    if (input == inputs.end() || (*input)->rank() != 2)
      refuse("--mask: there is no input '{}' [batch, positions]", named);
    const auto known = std::ranges::find(masks, *input, &PaddingInput::input);
    if (known != masks.end()) return *known;
    if (!usage_of(**input).limits.empty())
      refuse("--mask: '{}' holds indices, and no single one of them is found to mean padding", named);
    return PaddingInput{*input, 0};
  }
  if (masks.size() > 1)
    refuse("--pooling: both '{}' and '{}' mark padding; name one with --mask", masks[0].input->name,
           masks[1].input->name);
  if (!masks.empty() && has_cross_attention(rewriter.model()))
    refuse(
        "--pooling: the model has two sequences, and '{0}' may mask the other one. Pass --mask {0} if it marks the "
        "output's positions, or --mask none to pool them all",
        masks[0].input->name);
  if (!masks.empty()) return masks[0];
  for (const Value* input : inputs) {
    const bool may_fit = input->rank() == 2 && (states.rank() != 3 || is_equal(input->facts.shape->back(),
                                                                               (*states.facts.shape)[1]) != false);
    if (may_fit && !input->initializer && usage_of(*input).limits.empty())
      refuse(
          "--pooling: no input is found to mask the attention. Pass --mask {} if that is 0 for padding, or --mask none "
          "to pool all positions",
          input->name);
  }
  if (masks_by_data(rewriter.model(), rewriter.relations()))
    refuse(
        "--pooling: the model masks positions by a rule that is not understood. Name an input that is 0 for padding "
        "with --mask, or pass --mask none to pool all positions");
  return std::nullopt;
}

/// Booleans [batch, positions]. With a KV cache, the mask also covers earlier positions.
Value* emit_is_token(Rewriter& rewriter, const PaddingInput& mask, Value* states) {
  const Builder b(rewriter);
  Value* is_token = b.differs(mask.input, mask.mark);
  const Dim length = mask.input->facts.shape->back();
  const Dim own = states->rank() == 3 ? (*states->facts.shape)[1] : length;
  if (own == length || are_namesakes(own, length)) return is_token;
  if (std::ranges::any_of(rewriter.model().graph->inputs(), [](const Value* input) { return input->rank() >= 4; }))
    return b("Slice", {is_token, b.vector({b("Neg", {b.size(states, 1)})}), b.ints({INT64_MAX}), b.ints({1})});
  if (is_equal(own, length) == false)
    refuse("--pooling: '{}' does not have one entry for each position of the output", mask.input->name);
  return is_token;
}

Value* emit_pooling(Rewriter& rewriter, Summary::Kind kind, Value* states, const std::optional<PaddingInput>& mask) {
  const Builder b(rewriter);
  const auto reduce = [&](const char* how, Value* x) {
    return emit_with_axes(rewriter, "Squeeze", emit_with_axes(rewriter, how, x, {1}, reduce_takes_axes), {1},
                          sum_takes_axes);
  };
  if (kind == FirstToken || (kind == LastToken && !mask)) return b.pick(states, 1, kind == FirstToken ? 0 : -1);
  if (!mask) return reduce(kind == Mean ? "ReduceMean" : "ReduceMax", states);
  Value* is_token = emit_is_token(rewriter, *mask, states);
  // A weight of 0 would not get rid of a NaN.
  const double fill = kind == Maximum ? empty_maximum(states->type()) : 0;
  states = b("Where", {b.unsqueeze(is_token, {2}), states, b.number(states, fill)});
  if (kind == Maximum) return reduce("ReduceMax", states);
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

bool Summary::fits(const Tensor& output, const std::map<std::string, Tensor>& feeds) const {
  if (mask.empty()) return true;
  const Ints& own = feeds.at(mask).dims();
  return own[0] <= output.dims()[0] && own[1] >= output.dims()[1];
}

Tensor Summary::expected(const Tensor& output, const std::map<std::string, Tensor>& feeds) const {
  Ints dims = output.dims();
  std::vector<double> numbers = output.doubles();
  const int64_t width = dims.back();
  if (kind != None) {
    const std::vector<double> marks = mask.empty() ? std::vector<double>(dims[1], NAN) : feeds.at(mask).doubles();
    const int64_t length = mask.empty() ? dims[1] : feeds.at(mask).dims()[1];
    const std::vector<double> states = std::exchange(numbers, {});
    for (const auto [sample, feature] :
         std::views::cartesian_product(std::views::iota(int64_t{0}, dims[0]), std::views::iota(int64_t{0}, width))) {
      std::vector<double> column;
      for (int64_t position = 0; position < dims[1]; ++position) {
        if (marks[((sample + 1) * length - dims[1] + position) % marks.size()] != static_cast<double>(mark))
          column.push_back(states[(sample * dims[1] + position) * width + feature]);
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
  if (summary.kind != None && has_positions_last(*output, graph.inputs()))
    refuse("{}: '{}' has its positions last; choose a tensor [batch, positions, features] with --keep-outputs", flag,
           port.name);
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
    const auto mask = summary.kind == FirstToken ? std::nullopt : find_mask(rewriter, summary.mask, *output);
    summary.mask = mask ? mask->input->name : "";
    summary.mark = mask ? mask->mark : 0;
    replace_output(rewriter, graph, 0,
                   [&](Value* states) { return emit_pooling(rewriter, summary.kind, states, mask); });
    if (auto* shape = declared_shape(port)) shape->erase(shape->begin() + 1);
    if (!keeps_name) port.name = pooled_name;
  }
  if (summary.normalizes) replace_output(rewriter, graph, 0, [&](Value* x) { return emit_unit_vectors(rewriter, x); });
  return warnings;
}

}  // namespace onnxsmith
