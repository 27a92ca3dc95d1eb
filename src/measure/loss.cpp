#include "measure/loss.h"

#include <algorithm>
#include <cmath>

#include "tensor/recipes.h"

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

double log_sum_exp(const std::vector<float>& row) {
  const float peak = std::ranges::max(row);
  return peak +
         std::log(std::ranges::fold_left(row, 0.0, [&](double sum, float x) { return sum + std::exp(x - peak); }));
}

bool comes_from_layer(const Value* value) {
  for (const Node* node = value->producer(); node; node = value->producer()) {
    const std::string_view op = op_type_of(node->kind());
    if (op == "MatMulNBits") return true;
    if (op == "MatMul" || op == "Gemm") return node->input(1)->rank() == 2;
    if (op == "If")
      return comes_from_layer(node->subgraph("then_branch")
                                  ->outputs()
                                  .at(std::ranges::find(node->outputs(), value) - node->outputs().begin()));
    const bool keeps_rows = op == "Reshape" && value->rank() > 0 && node->input(0)->rank() > 0 &&
                            value->facts.shape->back() == node->input(0)->facts.shape->back();
    if (op == "Cast" || op == "Identity" || keeps_rows) {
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

void Distance::add(const Tensor& wanted, const Tensor& got) {
  constexpr int64_t piece = 1 << 16;
  // Beyond any activation: a mask's fill, which would drown all else.
  constexpr float smallest_fill = 1e30F;
  if (wanted.dims() != got.dims()) return void(error_square = INFINITY);
  for_each_piece(wanted, got, piece, [&](const std::vector<float>& left, const std::vector<float>& right) {
    for (size_t i = 0; i < left.size(); ++i) {
      if (!(std::abs(left[i]) < smallest_fill)) continue;
      const double a = left[i];
      const double b = right[i];
      *this = {wanted_square + a * a, got_square + b * b, product + a * b, error_square + (a - b) * (a - b)};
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

std::vector<std::string> logit_outputs(const Graph& graph) {
  std::vector<std::string> names;
  for (size_t i = 0; i < graph.ports.size(); ++i) {
    if (comes_from_layer(graph.outputs()[i])) names.push_back(graph.ports[i].name);
  }
  return names;
}

void LossMeter::Sums::add_rows(const Tensor& wanted, const Tensor& got) {
  if (wanted.dims() != got.dims() || wanted.rank() == 0 || wanted.dims().back() < 2) return;
  for_each_piece(
      wanted, got, wanted.dims().back(), [&](const std::vector<float>& left, const std::vector<float>& right) {
        const double left_total = log_sum_exp(left);
        const double right_total = log_sum_exp(right);
        if (!std::isfinite(left_total)) return;
        for (size_t i = 0; i < left.size(); ++i) {
          if (std::isfinite(left[i]))
            divergence += std::exp(left[i] - left_total) * (left[i] - left_total - right[i] + right_total);
        }
        agreements +=
            std::ranges::max_element(left) - left.begin() == std::ranges::max_element(right) - right.begin() ? 1 : 0;
        ++rows;
      });
}

void LossMeter::add(const std::vector<Output>& wanted, const std::vector<Output>& got) {
  for (const auto& [name, tensors] : wanted) {
    const auto other = std::ranges::find(got, name, &Output::name);
    if (other == got.end() || tensors.size() != 1 || other->tensors.size() != 1 ||
        !has_float_kernels(tensors[0].type()))
      continue;
    if (!std::ranges::contains(sums_, name, &Sums::output)) sums_.push_back({name});
    Sums& sums = *std::ranges::find(sums_, name, &Sums::output);
    // Quantizing may change a decision, and with it a shape; nothing can then be compared.
    if (tensors[0].dims() != other->tensors[0].dims()) continue;
    sums.distance.add(tensors[0], other->tensors[0]);
    if (std::ranges::contains(logit_outputs_, name)) sums.add_rows(tensors[0], other->tensors[0]);
  }
}

std::vector<OutputLoss> LossMeter::losses() const {
  std::vector<OutputLoss> losses;
  for (const Sums& sums : sums_) {
    if (sums.distance.wanted_square == 0 && sums.distance.error_square == 0) continue;
    OutputLoss& loss = losses.emplace_back(sums.output, sums.distance.cosine(), sums.distance.relative_error());
    if (sums.rows > 0)
      loss.logits = OutputLoss::Logits{std::max(sums.divergence / sums.rows, 0.0), sums.agreements / sums.rows};
  }
  return losses;
}

}  // namespace onnxsmith
