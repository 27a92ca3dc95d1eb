#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include <cmath>
#include "analysis/statistics.h"
#include "ops/shape_rules.h"
#include "passes/simplify/fold_budget.h"
#include "passes/simplify/rule_sets.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using Tensors = std::vector<Tensor>;

const Tensor& operand(const Node& node, size_t index) { return *node.input(index)->constant(); }

std::optional<Tensor> lazy_slice(const Node& node, const SizeRelations& relations) {
  const auto axes = slice_axes(node);
  if (!axes) return std::nullopt;
  Tensor result = operand(node, 0);
  for (const auto& [axis, start, end, step] : *axes) {
    const auto span = slice_span(start, end, step, result.dims()[axis], relations);
    if (!span || step != 1) return std::nullopt;
    result = sliced(result, axis, span->start.constant().value(), span->length.constant().value());
  }
  return result;
}

/// A product with one number, or with a vector that runs along one axis.
std::optional<Tensor> lazy_product(const Node& node, const Ints& shape) {
  const size_t large = operand(node, 0).count() >= operand(node, 1).count() ? 0 : 1;
  const Tensor& weights = operand(node, large);
  const Tensor& factors = operand(node, 1 - large);
  const auto varying = std::ranges::find(factors.dims(), factors.count());
  const bool is_vector = factors.count() == 1 || varying != factors.dims().end();
  if (!has_float_kernels(weights.type()) || factors.type() != weights.type() || weights.dims() != shape || !is_vector)
    return std::nullopt;
  const int64_t run =
      factors.count() == 1 ? 1 : element_count(std::span(shape).last(factors.dims().end() - varying - 1)).value();
  const auto values = factors.doubles();
  return scaled(weights, {values.begin(), values.end()}, run);
}

std::optional<Tensor> lazy_result(const Node& node, const Ints& shape, const SizeRelations& relations) {
  const Tensor& input = operand(node, 0);
  if (keeps_order(node)) {
    return element_count(shape) == input.count() ? std::optional(input.reshaped(shape)) : std::nullopt;
  }
  if (!can_rearrange(input) || element_count(shape) == 0) return std::nullopt;
  if (const auto permutation = node.is("Transpose") ? transpose_permutation(node) : std::nullopt)
    return transposed(input, *permutation);
  if (node.is("Slice")) return lazy_slice(node, relations);
  if (node.is("Mul") && can_rearrange(operand(node, 1))) return lazy_product(node, shape);
  if (node.is("Cast") && has_float_kernels(input.type()) && has_float_kernels(node.output()->type())) {
    return converted(input, node.output()->type());
  }
  const auto axis = normalize_axis(node.int_or("axis", 0), input.rank());
  if (node.is("Gather") && axis && operand(node, 1).count() == 1) {
    const auto index = normalize_axis(operand(node, 1).integers()[0], input.dims()[*axis]);
    return index ? std::optional(sliced(input, *axis, *index, 1).reshaped(shape)) : std::nullopt;
  }
  if (!node.is("Concat") || !axis) return std::nullopt;
  Tensors parts;
  for (const Value* part : node.inputs()) parts.push_back(*part->constant());
  const auto fits = [&](const Tensor& part) {
    return can_rearrange(part) && part.type() == input.type() && part.rank() == input.rank();
  };
  return std::ranges::all_of(parts, fits) ? std::optional(concatenated(parts, *axis)) : std::nullopt;
}

/// The results as lazy ops, which work on weights of any size and read nothing yet.
std::optional<Tensors> fold_lazily(const Node& node, const SizeRelations& relations) {
  if (!node.input(0) || !node.output() || !output_bytes(node)) return std::nullopt;
  if (!node.is("Split")) {
    return lazy_result(node, node.output()->facts.static_shape().value(), relations).transform([](Tensor t) {
      return Tensors{std::move(t)};
    });
  }
  const auto axis = normalize_axis(node.int_or("axis", 0), operand(node, 0).rank());
  if (!axis || !can_rearrange(operand(node, 0)) || std::ranges::contains(node.outputs(), nullptr)) return std::nullopt;
  Tensors pieces;
  int64_t start = 0;
  for (const Value* output : node.outputs()) {
    const int64_t length = output->facts.static_shape().value()[*axis];
    pieces.push_back(sliced(operand(node, 0), *axis, std::exchange(start, start + length), length));
  }
  return pieces;
}

/// Whether running the node takes bounded memory.
bool is_affordable(const Node& node) {
  constexpr uint64_t largest_working_set = uint64_t{96} << 20U;
  // Where the size of a result is not known beforehand, only these are sure not to blow their input up.
  static const std::set<std::string, std::less<>> modest{
      "Compress", "NonMaxSuppression", "NonZero", "StringNormalizer", "StringSplit", "Unique", "Slice",
      "MaxPool",  "AveragePool",       "LpPool"};
  uint64_t inputs = 0;
  for (const Value* input : node.inputs()) inputs += input ? input->constant()->byte_size() : 0;
  const auto outputs = output_bytes(node);
  if (!outputs) return inputs <= largest_working_set / 64 && modest.contains(node.kind());
  return inputs + 2 * *outputs <= largest_working_set;
}

/// Roughly the operations that running the node takes. Moving a byte counts as sixteen.
double work_of(const Node& node) {
  double bytes = static_cast<double>(output_bytes(node).value_or(0));
  for (const Value* input : node.inputs()) bytes += input ? static_cast<double>(input->constant()->byte_size()) : 0;
  double window = 0;
  if (const Attribute* sizes = node.attribute("kernel_shape"); sizes && node.kind().ends_with("Pool"))
    window = std::ranges::fold_left(sizes->ints, 1.0,
                                    [](double all, int64_t size) { return all * std::abs(static_cast<double>(size)); });
  return (16 + window) * bytes + static_cast<double>(count_flops(node).total.constant().value_or(0));
}

class Folder {
 public:
  explicit Folder(Evaluator evaluator) : evaluator_(std::move(evaluator)) {}
  void forget() { budget_.forget(); }

  bool fold(Node& node, Rewriter& rewriter) {
    const Opsets& opsets = rewriter.model().opsets;
    const auto is_constant = [](const Value* input) { return !input || input->constant(); };
    if (!std::ranges::all_of(node.inputs(), is_constant) || failed_.contains(&node) || !is_foldable(node, opsets))
      return false;
    if (const auto bytes = output_bytes(node); bytes && !budget_.allows(node, *bytes, opsets)) return false;
    auto results = fold_lazily(node, rewriter.relations());
    if (!results) results = evaluate(node, opsets);
    if (!results) return false;
    Values replacements;
    auto result = results->begin();
    for (const Value* output : node.outputs()) replacements.push_back(output ? rewriter.constant(*result++) : nullptr);
    return rewriter.replace(node, replacements);
  }

 private:
  std::optional<Tensors> evaluate(const Node& node, const Opsets& opsets) {
    constexpr double most_work_at_once = 0x1p35;
    if (!is_affordable(node) || work_of(node) > std::min(most_work_at_once, work_left_)) return std::nullopt;
    work_left_ -= work_of(node);
    auto results = evaluator_(node, opsets);
    uint64_t bytes = 0;
    for (const Tensor& result : results.value_or(Tensors{})) bytes += result.byte_size();
    if (!results || !agrees_with_facts(node, *results) || !budget_.allows(node, bytes, opsets)) {
      failed_.insert(&node);
      return std::nullopt;
    }
    for (Tensor& result : *results) result = spill_.store(result);
    return results;
  }

  static bool agrees_with_facts(const Node& node, const Tensors& results) {
    auto result = results.begin();
    return std::ranges::all_of(node.outputs(), [&](const Value* output) {
      if (output == nullptr) return true;
      const Tensor& tensor = *result++;
      return tensor.type() == output->type() && output->facts.static_shape().value_or(tensor.dims()) == tensor.dims();
    });
  }

  Evaluator evaluator_;
  FoldBudget budget_;
  double work_left_ = 0x1p40;
  Spill spill_;
  std::unordered_set<const Node*> failed_;
};

}  // namespace

Rules folding_rules(const Evaluator& evaluator) {
  const auto folder = std::make_shared<Folder>(evaluator);
  return {{"fold-constants",
           {},
           Exactness::Rounding,
           [folder](Node& node, Rewriter& rewriter) { return folder->fold(node, rewriter); },
           [folder] { folder->forget(); }}};
}

}  // namespace onnxsmith
