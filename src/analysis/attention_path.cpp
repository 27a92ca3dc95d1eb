#include "analysis/attention_path.h"

#include <algorithm>

#include "analysis/contraction.h"
#include "analysis/views.h"
#include "base/text.h"
#include "ops/operands.h"

namespace onnxsmith {
namespace {

using Kind = ScoreStep::Kind;
constexpr int longest_walk = 24;

std::unexpected<std::string> stops_at(const Node& node, std::string_view what) {
  return std::unexpected(text("its {} pass through the {}, which fused attention cannot do", what, node.describe()));
}

std::unexpected<std::string> is_shared(const Value& value, std::string_view what) {
  return std::unexpected(text("its {} are {}, and fused attention does not keep them", what,
                              value.is_output() ? "an output of the model" : "also read elsewhere"));
}

bool is_single_number(const Value* value) { return value->facts.static_shape().and_then(element_count) == 1; }

/// The one number that a fill holds, also where it is broadcast at run time.
std::optional<double> fill_number(const Value* value) {
  if (const Node* expand = value->made_by("Expand")) return constant_scalar(expand->input(0));
  const Node* fill = value->made_by("ConstantOfShape");
  if (fill == nullptr) return constant_scalar(value);
  return fill->attribute("value") ? fill->attribute("value")->tensors[0].tensor.doubles().at(0) : 0;
}

/// What `node` does to its input number `index`, if that is something attention does to scores.
std::optional<ScoreStep> score_step(Node& node, size_t index) {
  if (is_layout(node) && index == 0) return ScoreStep{Kind::Layout, &node};
  if (node.is("Cast") && is_float(node.input(0)->type()) && is_float(node.output()->type()))
    return ScoreStep{Kind::Cast, &node};
  if (node.is("Tanh")) return ScoreStep{Kind::Tanh, &node};
  if (node.is("Where") && index > 0) {
    const auto number = fill_number(node.input(3 - index));
    return number ? std::optional(ScoreStep{Kind::Fill, &node, node.input(0), *number, index == 2}) : std::nullopt;
  }
  if (node.is("Clip") && index == 0 && !node.input(2) && constant_scalar(node.input(1))) {
    return ScoreStep{Kind::Floor, &node, nullptr, *constant_scalar(node.input(1))};
  }
  if (node.inputs().size() != 2 || node.input(0) == node.input(1)) return std::nullopt;
  Value* other = node.input(1 - index);
  if (const auto scaled = as_scaled(node); scaled && scaled->x == node.input(index))
    return ScoreStep{Kind::Scale, &node, nullptr, scaled->factor};
  if (node.is("Mul") || (node.is("Div") && index == 0))
    return ScoreStep{is_single_number(other) ? Kind::ScaleBy : Kind::ScaleRows, &node, other};
  if (node.is("Add") || (node.is("Sub") && index == 0))
    return ScoreStep{Kind::Add, &node, other, node.is("Add") ? 1.0 : -1.0};
  if (node.is("Max") && constant_scalar(other)) return ScoreStep{Kind::Floor, &node, nullptr, *constant_scalar(other)};
  return std::nullopt;
}

/// Subtracting the maximum along the normalised axis changes nothing, so the scores before that are as good.
Value* before_stabilising(Value* scores, const Node& softmax) {
  const Node* sub = scores->made_by("Sub");
  const Node* peak = sub ? sub->input(1)->made_by("ReduceMax") : nullptr;
  const auto axis = normalize_axis(softmax.int_or("axis", -1), scores->rank());
  const bool is_stabilised = peak && axis && peak->input(0) == sub->input(0) && peak->int_or("keepdims", 1) != 0 &&
                             reduced_axes(*peak) == Ints{*axis} && only_data_reader(scores) &&
                             only_data_reader(peak->output());
  const auto is_data = [](Use use) { return !only_measures(*use.node); };
  return is_stabilised && std::ranges::count_if(sub->input(0)->uses(), is_data) == 2 ? sub->input(0) : scores;
}

bool is_float_cast(Node* node) {
  const auto step = node && node->is("Cast") ? score_step(*node, 0) : std::nullopt;
  return step.has_value();
}

/// Whether `reader` cuts out a part of the shape `kept`, which starts at `start` on `axis`.
bool drops_sink(const Node& reader, int64_t axis, int64_t start, const Dims& kept) {
  const auto cuts = reader.is("Slice") ? slice_axes(reader) : std::nullopt;
  if (!cuts || reader.output()->facts.shape != kept) return false;
  return std::ranges::all_of(
      *cuts, [&](const SliceAxis& cut) { return cut.step == 1 && cut.start == (cut.axis == axis ? start : 0); });
}

/// A Softmax over scores and one more column, whose weight is then cut off.
struct Sink {
  Value* scores;
  Value* column;
  Node* cut;
};

std::optional<Sink> find_sink(const Node& softmax) {
  Value* joined = softmax.input(0);
  if (!only_data_reader(joined)) return std::nullopt;
  if (is_float_cast(joined->producer())) joined = joined->producer()->input(0);
  if (!only_data_reader(joined)) return std::nullopt;
  const Node* concat = before_stabilising(joined, softmax)->made_by("Concat");
  const auto axis = normalize_axis(softmax.int_or("axis", -1), joined->rank());
  if (!concat || !axis || concat->inputs().size() != 2 ||
      normalize_axis(concat->int_or("axis", 0), joined->rank()) != axis)
    return std::nullopt;
  Node* cut = only_data_reader(softmax.output());
  if (is_float_cast(cut)) cut = only_data_reader(cut->output());
  for (const int64_t place : {0, 1}) {
    Value* scores = concat->input(place);
    Value* column = concat->input(1 - place);
    if (cut && scores->facts.shape && column->facts.shape && (*column->facts.shape)[*axis] == 1 &&
        only_data_reader(scores) && drops_sink(*cut, *axis, place, *scores->facts.shape))
      return Sink{scores, column, cut};
  }
  return std::nullopt;
}

/// An Add does not say which operand is the scores, so both are tried.
OrReason<AttentionPath> walk_back(Value* value, int& budget) {
  Node* node = value->producer();
  if (node == nullptr || --budget < 0) return std::unexpected("");
  if (Contraction::is_one(*node)) return AttentionPath{node};
  std::string reason;
  bool is_understood = false;
  for (size_t i = 0; i < node->inputs().size(); ++i) {
    Value* input = node->input(i);
    const auto step = input && is_float(input->type()) ? score_step(*node, i) : std::nullopt;
    if (!step) continue;
    is_understood = true;
    auto path = walk_back(input, budget);
    if (path && !only_data_reader(input)) path = is_shared(*input, "scores");
    if (path && step->kind != Kind::Layout && input->facts.shape != value->facts.shape) {
      path = std::unexpected(
          text("the {} may enlarge its scores from {} to {}; if those sizes are equal, give them one name or pin them",
               node->describe(), to_string(input->facts.shape.value_or(Dims{})),
               to_string(value->facts.shape.value_or(Dims{}))));
    }
    if (path) {
      path->steps.push_back(*step);
      return path;
    }
    if (reason.empty()) reason = path.error();
  }
  if (is_understood) return std::unexpected(reason);
  return stops_at(*node, "scores");
}

/// Where(IsNaN(p), 0, p).
Node* nan_guard(const Value* weights) {
  Node* guard = nullptr;
  for (const Use use : weights->uses()) {
    const Node* test = use.node->is("Where") && use.index == 2 ? use.node->input(0)->made_by("IsNaN") : nullptr;
    if (test && test->input(0) == weights && fill_number(use.node->input(1)) == 0.0) guard = use.node;
  }
  const auto belongs = [&](Use use) {
    return use.node == guard || use.node == guard->input(0)->producer() || only_measures(*use.node);
  };
  return guard && guard->input(0)->only_reader() && std::ranges::all_of(weights->uses(), belongs) ? guard : nullptr;
}

OrReason<AttentionPath> walk_forward(const Value* weights, AttentionPath path) {
  for (int walked = 0; walked < longest_walk; ++walked) {
    Node* guard = nan_guard(weights);
    Node* reader = guard ? guard : only_data_reader(weights);
    if (reader == nullptr) return is_shared(*weights, "attention weights");
    const size_t index = std::ranges::find(reader->inputs(), weights) - reader->inputs().begin();
    if (Contraction::is_one(*reader) && reader->input(0) != reader->input(1)) {
      path.context = reader;
      path.weights_operand = index;
      return path;
    }
    auto step = guard ? ScoreStep{Kind::ZeroNaNs, guard} : score_step(*reader, index);
    if (step && step->kind == Kind::Fill && step->number == 0) step->kind = Kind::ZeroWhere;
    const bool keeps_shape = reader->output() && reader->output()->facts.shape == weights->facts.shape;
    const auto is = [&](Kind kind) { return step && step->kind == kind; };
    if (!is(Kind::Layout) && !(keeps_shape && (is(Kind::Cast) || is(Kind::ZeroNaNs) || is(Kind::ZeroWhere)))) {
      return stops_at(*reader, "attention weights");
    }
    path.steps.push_back(*step);
    weights = reader->output();
  }
  return std::unexpected("too many operators follow its Softmax");
}

bool multiplies_activations(const Node& node) {
  return Contraction::is_one(node) &&
         std::ranges::none_of(node.inputs(), [](const Value* input) { return input && input->constant(); });
}

/// Looks a few operators ahead or back, but not past any product.
bool reaches_product(const Node& start, bool forward) {
  std::vector<const Node*> frontier{&start};
  for (size_t next = 0; next < frontier.size() && next < 4 * size_t{longest_walk}; ++next) {
    const Node& node = *frontier[next];
    if (multiplies_activations(node)) return true;
    const bool is_barrier =
        node.is("MatMul") || node.is("Gemm") || node.is("Conv") || only_measures(node) || node.kind().contains("Norm");
    for (const Value* value : is_barrier ? Values{} : (forward ? node.outputs() : node.inputs())) {
      if (value == nullptr || !(is_float(value->type()) || !is_known(value->type()))) continue;
      if (!forward && value->producer()) frontier.push_back(value->producer());
      for (const Use use : forward ? value->uses() : std::span<const Use>{}) frontier.push_back(use.node);
    }
  }
  return false;
}

}  // namespace

OrReason<AttentionPath> find_attention_path(Node& softmax) {
  int budget = 8 * longest_walk;
  const auto sink = find_sink(softmax);
  Value* scores = sink ? sink->scores : before_stabilising(softmax.input(0), softmax);
  if (scores == softmax.input(0) && !only_data_reader(scores)) return is_shared(*scores, "scores");
  auto path = walk_back(scores, budget);
  if (!path)
    return std::unexpected(path.error().empty() ? "its scores do not come from one MatMul of queries and keys"
                                                : path.error());
  path->steps.push_back({Kind::Softmax, &softmax});
  if (sink) path->steps.push_back({Kind::DropSink, sink->cut, sink->column});
  return walk_forward((sink ? *sink->cut : softmax).output(), *std::move(path));
}

bool looks_like_attention(const Node& softmax) {
  return reaches_product(softmax, false) && reaches_product(softmax, true);
}

}  // namespace onnxsmith
