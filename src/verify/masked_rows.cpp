#include "verify/masked_rows.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "rewrite/match.h"

namespace onnxsmith {
namespace {

Tensor moved_toward(const Tensor& got, const Tensor& wanted, const Tensor& jittered) {
  if (!is_float(got.type()) || got.count() == 0 || got.dims() != wanted.dims() || got.dims() != jittered.dims())
    return got;
  std::vector<double> numbers = got.doubles();
  const std::vector<double> exact = wanted.doubles();
  const std::vector<double> noisy = jittered.doubles();
  const size_t width = got.rank() == 0 ? 1 : got.dims().back();
  for (size_t first = 0; first < numbers.size(); first += width) {
    double noise = 0;
    for (size_t i = first; i < first + width; ++i) noise = std::fmax(noise, std::abs(noisy[i] - exact[i]));
    for (size_t i = first; i < first + width && std::isfinite(noise); ++i) {
      if (std::isfinite(exact[i])) numbers[i] -= std::clamp(numbers[i] - exact[i], -noise, noise);
    }
  }
  return Tensor::from_doubles(got.type(), got.dims(), numbers);
}

}  // namespace

Watch jitter_scores(Rewriter& rewriter) {
  constexpr float last_places = 0x1p-20F;
  constexpr double absorbing = 1e8;
  edit_each_node(rewriter, "emulate", Exactness::Rounding, [&](Node& node) {
    if (!node.is("Softmax") || node.input(0)->type() != ElementType::Float || rewriter.opset() < 9) return false;
    Value* scores = node.input(0);
    Value* size = rewriter.emit("Abs", {scores});
    Value* share = rewriter.emit("RandomUniformLike", {scores},
                                 {Attribute::of_float("low", -last_places), Attribute::of_float("high", last_places),
                                  Attribute::of_float("seed", 1)});
    Value* moved = rewriter.emit("Add", {scores, rewriter.emit("Mul", {size, share})});
    Value* is_felt = rewriter.emit("Less", {size, rewriter.scalar(ElementType::Float, absorbing)});
    return rewriter.set_input(node, 0, rewriter.emit("Where", {is_felt, moved, scores}));
  });
  return {};
}

Runs without_noise(Runs got, const Runs& wanted, const Runs& jittered) {
  for (auto&& [outputs, exact, noisy] : std::views::zip(got, wanted, jittered)) {
    for (Output& output : outputs) {
      const auto first = std::ranges::find(exact, output.name, &Output::name);
      const auto second = std::ranges::find(noisy, output.name, &Output::name);
      if (output.is_inner || first == exact.end() || second == noisy.end()) continue;
      for (auto&& [tensor, a, b] : std::views::zip(output.tensors, first->tensors, second->tensors))
        tensor = moved_toward(tensor, a, b);
    }
  }
  return got;
}

}  // namespace onnxsmith
