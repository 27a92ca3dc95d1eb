#include "target/npu_limits.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>
#include <set>

#include "analysis/data_flow.h"
#include "analysis/views.h"
#include "base/text.h"
#include "ops/operands.h"
#include "ops/traits.h"

namespace onnxsmith {
namespace {

bool is_near(const Value* value, double number) {
  return std::abs(constant_scalar(value).value_or(HUGE_VAL) - number) < 1e-4;
}

/// The one reader of the node's result, if it is of this kind.
const Node* then(const Node* node, std::string_view kind) {
  const Node* reader = node ? node->output()->only_reader() : nullptr;
  return reader && reader->is(kind) ? reader : nullptr;
}

/// The compiler knows x * (erf(x / sqrt 2) + 1) * 0.5, with the half last or on the sum.
bool is_in_gelu(const Node& erf) {
  const Node* scaling = erf.input(0)->made_by("Div");
  const Node* first = then(then(&erf, "Add"), "Mul");
  const Node* second = then(first, "Mul");
  if (!scaling || !second || !is_near(scaling->input(1), std::numbers::sqrt2)) return false;
  const auto halves = [](const Node* node) { return is_near(node->input(0), 0.5) || is_near(node->input(1), 0.5); };
  const auto takes_x = [&](const Node* node) { return std::ranges::contains(node->inputs(), scaling->input(0)); };
  return (takes_x(first) && halves(second)) || (halves(first) && takes_x(second));
}

/// The compiler computes these with the last axis as the channels.
bool takes_channels_last(const Node& node) {
  return node.is("LayerNormalization") || (node.is("MatMul") && node.input(1)->constant());
}

/// Whether such a node makes or reads the value, with a few elementwise steps or none between.
bool is_channels_last(const Value& value, bool looks_back, int reach = 5) {
  const auto passes = [&](const Node& node) {
    const bool keeps_width = keeps_order(node) && node.output()->rank() > 0 && node.input(0)->rank() > 0 &&
                             node.output()->facts.shape->back() == node.input(0)->facts.shape->back();
    return reach > 0 && (is_elementwise(node) || keeps_width || node.is("Split"));
  };
  const auto any_back = [&](const Node& node) {
    return std::ranges::any_of(node.inputs(),
                               [&](const Value* input) { return input && is_channels_last(*input, true, reach - 1); });
  };
  if (const Node* maker = value.producer(); looks_back)
    return maker && (takes_channels_last(*maker) || (passes(*maker) && any_back(*maker)));
  return std::ranges::any_of(value.uses(), [&](Use use) {
    const Node& reader = *use.node;
    return takes_channels_last(reader) || (passes(reader) && reader.output() &&
                                           (any_back(reader) || is_channels_last(*reader.output(), false, reach - 1)));
  });
}

/// The compiler puts Transposes of its own around products and norms, which cancel these.
bool is_absorbed(const Node& transpose, const Ints& permutation, const Spelling& shortest) {
  const auto rank = std::ssize(permutation);
  const auto uses = transpose.output()->uses();
  const bool flips_matrices = permutation.back() == rank - 2 && permutation[rank - 2] == rank - 1 &&
                              std::ranges::is_sorted(permutation | std::views::take(rank - 1));
  const auto is_product = [](Use use) { return use.node->is("MatMul") || only_measures(*use.node); };
  if (flips_matrices && (std::ranges::all_of(uses, is_product) || transpose.input(0)->made_by("MatMul"))) return true;
  if (shortest.permutation != Ints{1, 0} && shortest.permutation != Ints{0, 2, 1}) return false;
  const size_t last = shortest.before.size() - 1;
  return (transpose.input(0)->facts.shape->back() == shortest.before[last] &&
          is_channels_last(*transpose.input(0), true)) ||
         (transpose.output()->facts.shape->back() == shortest.before[last - 1] &&
          is_channels_last(*transpose.output(), false));
}

std::string transpose_fault(const Node& node, const NpuLimits& limits) {
  const Dims& shape = *node.input(0)->facts.shape;
  const Ints permutation = transpose_permutation(node).value_or(Ints{});
  const auto shortest = shortest_spelling(View::contiguous(shape).transposed(permutation), product(shape));
  if (!shortest || shortest->permutation.size() < 2 || is_absorbed(node, permutation, *shortest)) return "";
  const Node* before = node.input(0)->producer();
  const Node* after = only_data_reader(node.output());
  return limits.broken_by({shape, permutation}, before && after && keeps_order(*before) && keeps_order(*after));
}

bool is_in_attention(const Node& softmax) {
  const Node* scores = softmax.input(0)->producer();
  for (int steps = 0; scores && is_elementwise(*scores) && steps < 3; ++steps) {
    const auto largest = std::ranges::find(scores->inputs(), softmax.input(0)->facts.shape, [](const Value* input) {
      return input ? input->facts.shape : std::nullopt;
    });
    scores = largest == scores->inputs().end() ? nullptr : (*largest)->producer();
  }
  return scores && scores->is("MatMul") && then(&softmax, "MatMul");
}

std::string softmax_fault(const Node& node, const NpuLimits& limits) {
  const Dims& shape = *node.input(0)->facts.shape;
  const int64_t length = limits.largest(shape[normalize_axis(node.int_or("axis", -1), std::ssize(shape)).value_or(0)]);
  if (length > limits.chip.longest_axis)
    return text("it runs over {} elements, and the limit is {}", length, limits.chip.longest_axis);
  const int64_t plane = shape.size() == npu_rank ? limits.largest(shape[2] * shape[3]) : 0;
  if (plane <= limits.chip.largest_softmax_plane || is_in_attention(node)) return "";
  return text("outside an attention block, h*w is {}, and the limit is {}", plane, limits.chip.largest_softmax_plane);
}

std::string resize_fault(const Node& node, const NpuLimits& limits) {
  if (node.string_or("mode", "nearest") == "nearest") return "";
  for (const auto [from, to] : std::views::zip(*node.input(0)->facts.shape, *node.output()->facts.shape)) {
    if (limits.largest(to - floor_div(to, from) * from) != 0) return "linear Resize needs integer scale factors";
  }
  return "";
}

/// For an operator that the NPU has.
std::string operand_fault(const Node& node, const NpuLimits& limits) {
  const auto is_step = [](const SliceAxis& cut) { return cut.step != 1; };
  if (node.is("Transpose")) return transpose_fault(node, limits);
  if (node.is("Softmax") && node.input(0)->rank() > 0) return softmax_fault(node, limits);
  if (node.is("Resize")) return resize_fault(node, limits);
  if (node.is("Erf") && !is_in_gelu(node)) return "the NPU has it only within a GELU";
  if (node.is("Pow") && !std::ranges::contains(limits.chip.exponents, constant_scalar(node.input(1)).value_or(NAN)))
    return text("the exponent must be one of {}", limits.chip.exponents);
  if (node.is("Div") && constant_scalar(node.input(0))) return "the NPU cannot divide a scalar";
  if (node.is("Max") && std::ranges::any_of(node.inputs(), &Value::constant)) return "an operand is a constant";
  if (node.is("Cast") && node.output()->type() == ElementType::Bool) return "the NPU has no boolean outputs";
  if (node.is("Gather") && !node.input(1)->constant()) return "its indices are not constants";
  if (node.is("Slice") && std::ranges::any_of(slice_axes(node).value_or(std::vector<SliceAxis>{}), is_step))
    return "its steps must be 1";
  if (!node.is("MatMul") || node.input(1)->constant()) return "";
  const int64_t depth = limits.largest(node.input(0)->facts.shape->back());
  return depth > limits.chip.longest_axis
             ? text("it sums over {} elements, and the limit is {}", depth, limits.chip.longest_axis)
             : "";
}

std::string why_open(const Values& tensors, const NpuLimits& limits) {
  std::set<std::string> names;
  for (const Value* tensor : tensors) {
    for (const Dim dim : tensor->facts.shape.value_or(Dims{})) {
      for (const Dim symbol : dim.symbols()) {
        if (symbol.is_input_size() && limits.largest(symbol) == INT64_MAX) names.insert(symbol.to_string());
      }
    }
  }
  const std::string listed = join(std::vector(names.begin(), names.end()), ", ");
  return names.size() > 1 ? text("the sizes {} are dynamic; pin them with --shape or --dim", listed)
                          : text("the size {} is dynamic; pin it with --shape or --dim", listed);
}

/// What the compiler refuses.
std::string failure_of(const Node& node, const Values& tensors, const NpuLimits& limits) {
  if (!std::ranges::contains(limits.chip.on_npu, node.kind()) && !limits.chip.on_cpu.empty() &&
      !std::ranges::contains(limits.chip.on_cpu, node.kind()))
    return "the compiler has no such operator";
  for (const Value* tensor : tensors) {
    if (!tensor->facts.shape) return "the shape of a tensor is not known";
    for (const Dim dim : *tensor->facts.shape) {
      if (limits.largest(dim) == 0) return "a tensor is empty";
      if (limits.largest(dim) != INT64_MAX) continue;
      return dim.depends_only_on_inputs() ? why_open(tensors, limits) : "a size is not known before it runs";
    }
  }
  if (limits.chip.on_cpu.empty()) return "";
  if ((node.is("LSTM") || node.is("GRU")) && (!node.input(1)->constant() || !node.input(2)->constant()))
    return "its weights must be constants";
  if (node.is("Resize") && node.string_or("mode", "") == "cubic") return "the compiler has no cubic Resize";
  if (node.is("LayerNormalization") && (!node.attribute("axis") || !node.attribute("epsilon")))
    return "the compiler needs its axis and its epsilon written out";
  return "";
}

}  // namespace

bool is_lookup(const Node& node) { return node.is("Gather") && node.input(0)->constant(); }

std::string NpuLimits::broken_by(const Spelling& transpose, bool is_between_reshapes) const {
  Dims shape = transpose.before;
  Ints order = transpose.permutation;
  // The compiler adds axes of size 1: the height, and then the width.
  for (const int64_t added : {2, 3}) {
    if (shape.size() == npu_rank) break;
    shape.insert(shape.begin() + added, 1);
    for (int64_t& axis : order) axis += axis >= added ? 1 : 0;
    order.insert(order.begin() + added, added);
  }
  const std::string name = text("{}{}{}{}", order[0], order[1], order[2], order[3]);
  const auto limit = std::ranges::find_if(chip.transposes, [&](const Chip::TransposeLimit& each) {
    return each.permutation.empty() || each.permutation == name;
  });
  for (const std::string_view axes : is_between_reshapes ? limit->products_when_plain : limit->products) {
    Dim size = 1;
    for (const char axis : axes) size = size * shape[std::string_view("nchw").find(axis)];
    if (largest(size) > chip.longest_axis)
      return text("as {} of {}, {} is {}, and the limit is {}", name, to_string(shape), axes, largest(size),
                  chip.longest_axis);
  }
  return "";
}

std::optional<Misfit> NpuLimits::misfit_of(const Node& node) const {
  using enum Misfit::Effect;
  Values tensors = node.outputs();
  // The later operands of what moves data are sizes and indices.
  const bool reads_all = is_elementwise(node) || node.is("Concat") || node.is("MatMul");
  tensors.append_range(node.inputs() | std::views::take(reads_all ? node.inputs().size() : 1));
  std::erase(tensors, nullptr);
  if (std::string reason = failure_of(node, tensors, *this); !reason.empty()) return Misfit{&node, Fails, reason};
  if (is_lookup(node) && !chip.takes_integers) return Misfit{&node, FallsToCpu, "it is an embedding lookup"};
  if (!std::ranges::contains(chip.on_npu, node.kind()))
    return Misfit{&node, FallsToCpu, "the NPU has no such operator"};
  for (const Value* tensor : tensors) {
    if ((tensor->type() == ElementType::Int64 && !chip.takes_integers) || tensor->type() == ElementType::Double)
      return Misfit{&node, FallsToCpu, text("the NPU has no {}", name_of(tensor->type()))};
    if (tensor->rank() > chip.highest_rank)
      return Misfit{&node, FallsToCpu,
                    text("a tensor has rank {}, and the limit is {}", tensor->rank(), chip.highest_rank)};
  }
  const std::string reason = chip.takes_integers ? "" : operand_fault(node, *this);
  return reason.empty() ? std::nullopt : std::optional(Misfit{&node, FallsToCpu, reason});
}

std::vector<Misfit> NpuLimits::misfits_of(const Model& model) const {
  const DataFlow flow(model);
  std::vector<Misfit> all;
  for (const Node& node : *model.graph) {
    if (std::ranges::none_of(node.outputs(), [&](const Value* output) { return flow.is_data(output); })) continue;
    if (auto misfit = misfit_of(node)) all.push_back(*std::move(misfit));
  }
  return all;
}

}  // namespace onnxsmith
