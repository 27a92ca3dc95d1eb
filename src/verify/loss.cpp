#include "verify/loss.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_set>

#include "base/text.h"
#include "tensor/lazy_ops.h"
#include "verify/comparison.h"

namespace onnxsmith {
namespace {

/// Visits two equally long float tensors in pieces of `length`.
template <class Visit>
void for_each_piece(const Tensor& a, const Tensor& b, int64_t length, Visit visit) {
  std::vector<float> left;
  std::vector<float> right;
  for (int64_t at = 0; at < a.count(); at += length) {
    for (const auto& [tensor, piece] : {std::pair(&a, &left), std::pair(&b, &right)}) {
      piece->resize(std::min(length, a.count() - at));
      converted(*tensor, ElementType::Float).read(at * sizeof(float), std::as_writable_bytes(std::span(*piece)));
    }
    visit(left, right);
  }
}

/// With zeros at the end of each axis on which the other is longer.
Tensor padded_to_fit(Tensor tensor, const Tensor& other) {
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    Ints missing = tensor.dims();
    missing[axis] = other.dims()[axis] - missing[axis];
    if (missing[axis] <= 0) continue;
    Ints whole = tensor.dims();
    whole[axis] = other.dims()[axis];
    tensor = tensor.count() == 0 ? Tensor::filled(tensor.type(), whole, 0)
                                 : concatenated({tensor, Tensor::filled(tensor.type(), missing, 0)}, axis).loaded();
  }
  return tensor;
}

Tensor as_fp32(const Tensor& tensor) {
  return has_float_kernels(tensor.type()) ? converted(tensor, ElementType::Float)
                                          : Tensor::from_doubles(ElementType::Float, tensor.dims(), tensor.doubles());
}

double log_sum_exp(const std::vector<float>& row) {
  const float peak = std::ranges::max(row);
  return peak +
         std::log(std::ranges::fold_left(row, 0.0, [&](double sum, float x) { return sum + std::exp(x - peak); }));
}

bool comes_from_layer(const Value* value) {
  for (const Node* node = value->producer(); node; node = value->producer()) {
    const std::string_view op = op_type_of(node->kind());
    if (op == "MatMulNBits" || op == "MatMulIntegerToFloat" || op == "MatMulInteger") return true;
    if (op == "MatMul" || op == "Gemm") return node->input(1)->rank() == 2;
    if (op == "If")
      return comes_from_layer(node->subgraph("then_branch")
                                  ->outputs()
                                  .at(std::ranges::find(node->outputs(), value) - node->outputs().begin()));
    const bool keeps_rows = op == "Reshape" && value->rank() > 0 && node->input(0)->rank() > 0 &&
                            value->facts.shape->back() == node->input(0)->facts.shape->back();
    const bool scales_rows = op == "Mul" && node->input(1)->made_by("Max");
    if (op == "Cast" || op == "Identity" || keeps_rows || scales_rows) {
      value = node->input(0);
    } else if ((op == "Add" || op == "Mul" || op == "Div") &&
               (node->input(0)->initializer || node->input(1)->initializer)) {
      value = node->input(node->input(0)->initializer ? 1 : 0);
    } else {
      return false;
    }
  }
  return false;
}

}  // namespace

std::optional<double> kl_divergence(const std::vector<float>& wanted, const std::vector<float>& got) {
  const double wanted_total = log_sum_exp(wanted);
  const double got_total = log_sum_exp(got);
  if (!std::isfinite(wanted_total)) return std::nullopt;
  double sum = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (std::isfinite(wanted[i]))
      sum += std::exp(static_cast<float>(wanted[i] - wanted_total)) * (wanted[i] - wanted_total - got[i] + got_total);
  }
  return sum;
}

void Distance::add(const Tensor& wanted, const Tensor& got, double largest) {
  constexpr int64_t piece = 1 << 16;
  if (wanted.rank() != got.rank()) return void(error_square = INFINITY);
  if (wanted.dims() != got.dims()) return add(padded_to_fit(wanted, got), padded_to_fit(got, wanted), largest);
  for_each_piece(wanted, got, piece, [&](const std::vector<float>& left, const std::vector<float>& right) {
    for (size_t i = 0; i < left.size(); ++i) {
      if (!(std::abs(left[i]) <= largest)) continue;
      const double a = left[i];
      const double b = right[i];
      *this = {wanted_square + a * a, got_square + b * b, product + a * b, error_square + (a - b) * (a - b),
               wanted_sum + a,        got_sum + b,        count + 1};
    }
  });
}

double Distance::relative_error() const {
  if (!std::isfinite(error_square)) return INFINITY;
  return error_square == 0 ? 0 : std::sqrt(error_square / (wanted_square > 0 ? wanted_square : got_square));
}

double Distance::cosine() const {
  if (error_square == 0) return 1;
  return std::isfinite(error_square) && product != 0 ? product / std::sqrt(wanted_square * got_square) : 0;
}

double Distance::correlation() const {
  // Less variation than this is rounding, and fewer numbers than this correlate by chance.
  constexpr double least_variation = 1e-4;
  constexpr double fewest = 32;
  if (count < fewest) return 1;
  const double wanted_spread = wanted_square - wanted_sum * wanted_sum / count;
  const double got_spread = got_square - got_sum * got_sum / count;
  if (wanted_spread <= least_variation * wanted_square) return 1;
  return got_spread > 0 ? (product - wanted_sum * got_sum / count) / std::sqrt(wanted_spread * got_spread) : 0;
}

double LossLimit::excess(const OutputLoss& loss) const {
  // Finite, so that layers can still be ranked.
  constexpr double most = 1e12;
  if (std::isinf(loss.relative_error)) return most;
  if (loss.relative_error == 0) return 0;
  if (max_error) return std::min(most, std::pow(loss.relative_error / *max_error, 2));
  return std::max((1 - loss.cosine) / (1 - cosine), (1 - loss.correlation) / (1 - correlation));
}

std::string LossLimit::describe(const OutputLoss& loss) const {
  if (std::isinf(loss.relative_error)) return text("output '{}' holds NaN or infinity", loss.output);
  if (!max_error && loss.cosine >= cosine)
    return text("output '{}' has a correlation of {:.3f} with the original's, and at least {} is needed", loss.output,
                loss.correlation, correlation);
  return max_error ? text("output '{}' has a relative error of {:.3g}, and --max-error allows {}", loss.output,
                          loss.relative_error, *max_error)
                   : text("output '{}' has a cosine of {:.3f} with the original's, and at least {} is needed",
                          loss.output, loss.cosine, cosine);
}

std::vector<std::string> logit_outputs(const Graph& graph) {
  std::vector<std::string> names;
  for (size_t i = 0; i < graph.ports.size(); ++i) {
    if (comes_from_layer(graph.outputs()[i])) names.push_back(graph.ports[i].name);
  }
  return names;
}

std::vector<std::string> lone_labels(const Graph& graph) {
  std::unordered_set<const Node*> seen;
  // Returns whether it met weights that no earlier walk has.
  const auto walk_back = [&](Value* output, std::unordered_set<const Node*>& visited) {
    bool has_layer = false;
    for (Values pending{output}; !pending.empty();) {
      const Node* node = pending.back()->producer();
      pending.pop_back();
      if (!node || seen.contains(node) || !visited.insert(node).second) continue;
      const auto is_levels = [](const Value* input) {
        return input && input->constant() && input->rank() > 1 && bits_of(input->type()) == 8;
      };
      has_layer = has_layer || !node->subgraphs().empty() || node->is("DequantizeLinear") ||
                  std::ranges::any_of(node->inputs(), is_levels) ||
                  node->is_any({"com.microsoft::MatMulNBits", "com.microsoft::GatherBlockQuantized"});
      pending.append_range(dependencies(*node));
    }
    return has_layer;
  };
  for (Value* output : graph.outputs()) {
    if (is_float(output->type()) || !is_known(output->type())) walk_back(output, seen);
  }
  std::vector<std::string> names;
  for (size_t i = 0; i < graph.ports.size(); ++i) {
    if (std::unordered_set<const Node*> own; walk_back(graph.outputs()[i], own)) names.push_back(graph.ports[i].name);
  }
  return names;
}

void LossMeter::Sums::add_rows(const Tensor& wanted, const Tensor& got) {
  if (wanted.dims() != got.dims() || wanted.rank() == 0 || wanted.dims().back() < 2) return;
  for_each_piece(
      wanted, got, wanted.dims().back(), [&](const std::vector<float>& left, const std::vector<float>& right) {
        const auto own = kl_divergence(left, right);
        if (!own) return;
        divergence += *own;
        agreements +=
            std::ranges::max_element(left) - left.begin() == std::ranges::max_element(right) - right.begin() ? 1 : 0;
        ++rows;
      });
}

void LossMeter::Sums::add_labels(const Tensor& wanted, const Tensor& got) {
  const auto count_equal = [](const auto& left, const auto& right) {
    return static_cast<double>(std::ranges::count(std::views::zip_transform(std::equal_to{}, left, right), true));
  };
  const double equal = wanted.type() == ElementType::String ? count_equal(wanted.strings(), got.strings())
                                                            : count_equal(wanted.integers(), got.integers());
  distance.wanted_square += static_cast<double>(wanted.count());
  distance.got_square += static_cast<double>(got.count());
  distance.product += equal;
  distance.error_square += static_cast<double>(wanted.count() + got.count()) - 2 * equal;
}

void LossMeter::add(const std::vector<Output>& wanted, const std::vector<Output>& got) {
  for (const auto& [name, tensors, is_inner, selection] : wanted) {
    const auto other = std::ranges::find(got, name, &Output::name);
    if (other == got.end()) continue;
    if (!std::ranges::contains(sums_, name, &Sums::output)) sums_.push_back({name});
    Sums& sums = *std::ranges::find(sums_, name, &Sums::output);
    // A sequence of maps lists its keys too.
    sums.is_float = sums.is_float || std::ranges::any_of(tensors, is_float, &Tensor::type);
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Tensor& left = tensors[i];
      const Tensor right = i < other->tensors.size()
                               ? other->tensors[i]
                               : Tensor::filled(left.type(), Ints(std::max<int64_t>(left.rank(), 1), 0), 0);
      if (!sums.is_float) sums.add_labels(left, right);
      if (!is_float(left.type())) continue;
      const Tensor single = as_fp32(left);
      sums.distance.add(single, as_fp32(right), largest_magnitude(single.doubles()));
      if (std::ranges::contains(logit_outputs_, name)) sums.add_rows(single, as_fp32(right));
    }
  }
}

std::vector<OutputLoss> LossMeter::losses() const {
  const auto is_blank = [](const Sums& sums) {
    return sums.distance.wanted_square == 0 && sums.distance.error_square == 0;
  };
  const bool has_floats =
      std::ranges::any_of(sums_, [&](const Sums& sums) { return sums.is_float && !is_blank(sums); });
  std::vector<OutputLoss> losses;
  for (const Sums& sums : sums_) {
    if (is_blank(sums) || (has_floats && !sums.is_float && !std::ranges::contains(lone_labels_, sums.output))) continue;
    OutputLoss& loss = losses.emplace_back(sums.output, sums.distance.cosine(), sums.distance.relative_error());
    loss.correlation = sums.distance.correlation();
    loss.count = sums.distance.count;
    if (sums.rows > 0)
      loss.logits = OutputLoss::Logits{std::max(sums.divergence / sums.rows, 0.0), sums.agreements / sums.rows};
  }
  return losses;
}

}  // namespace onnxsmith
