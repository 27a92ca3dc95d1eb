#include "assess/boxes.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>

#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using Numbers = std::vector<double>;
constexpr double least_score = 0.5;
constexpr double least_overlap = 0.5;

double overlap(const Box& a, const Box& b) {
  const auto area = [](const auto& c) { return std::max(c[2] - c[0], 0.0) * std::max(c[3] - c[1], 0.0); };
  const auto& [p, q] = std::tie(a.corners, b.corners);
  const double common =
      area(std::array{std::max(p[0], q[0]), std::max(p[1], q[1]), std::min(p[2], q[2]), std::min(p[3], q[3])});
  return p == q ? 1 : common / (area(p) + area(q) - common);
}

Box best_class(std::span<const double> place, bool is_centred, std::span<const double> scores) {
  const auto best = std::ranges::max_element(scores);
  Box box{{place[0], place[1], place[2], place[3]}, best - scores.begin(), *best};
  if (is_centred)
    box.corners = {place[0] - place[2] / 2, place[1] - place[3] / 2, place[0] + place[2] / 2, place[1] + place[3] / 2};
  return box;
}

std::vector<Box> confident(std::vector<Box> boxes, bool suppresses) {
  std::erase_if(boxes, [](const Box& box) { return !(box.score >= least_score); });
  std::ranges::stable_sort(boxes, std::greater{}, &Box::score);
  std::vector<Box> kept;
  for (const Box& box : boxes) {
    const auto hides_it = [&](const Box& other) {
      return other.label == box.label && overlap(box, other) > least_overlap;
    };
    if (!suppresses || std::ranges::none_of(kept, hides_it)) kept.push_back(box);
  }
  return kept;
}

bool are_shares(const Numbers& numbers) {
  return std::ranges::all_of(numbers, [](double x) { return x >= 0 && x <= 1; });
}

/// Logits whose last class mostly wins have it for "no object", and a softmax. Others have a sigmoid for each class.
int64_t to_probabilities(Numbers& scores, int64_t classes) {
  if (are_shares(scores)) return classes;
  auto rows = scores | std::views::chunk(classes);
  const auto is_empty = [](auto row) { return std::ranges::max(row) == row.back(); };
  const bool has_no_object = classes > 1 && 4 * std::ranges::count_if(rows, is_empty) > std::ssize(rows);
  for (auto row : rows) {
    const double peak = std::ranges::max(row);
    const double total =
        std::ranges::fold_left(row, 0.0, [&](double sum, double x) { return sum + std::exp(x - peak); });
    for (double& x : row) x = has_no_object ? std::exp(x - peak) / total : 1 / (1 + std::exp(-x));
  }
  return has_no_object ? classes - 1 : classes;
}

/// Centres and sizes, with newer releases of YOLO down the columns, and older ones along the rows with an objectness.
std::optional<std::vector<Box>> from_grid(const Tensor& grid) {
  constexpr int64_t fewest_cells = 1000;
  const bool is_by_column = grid.dims()[1] < grid.dims()[2];
  const Tensor cells = is_by_column ? transposed(grid, {0, 2, 1}) : grid;
  const int64_t width = cells.dims()[2];
  const int64_t first_class = is_by_column ? 4 : 5;
  if (cells.dims()[1] < fewest_cells || width <= first_class || !are_shares(sliced(cells, 2, 4, width - 4).doubles()))
    return std::nullopt;
  std::vector<Box> boxes;
  const Numbers numbers = cells.doubles();
  for (const std::span<const double> cell : numbers | std::views::chunk(width)) {
    boxes.push_back(best_class(cell, true, cell.subspan(first_class)));
    if (!is_by_column) boxes.back().score *= cell[4];
  }
  return confident(boxes, true);
}

}  // namespace

std::optional<std::vector<Box>> boxes_in(const std::vector<Output>& outputs, int64_t row) {
  std::vector<Tensor> tensors;
  for (const Output& output : outputs) {
    if (output.tensors.size() == 1 && is_numeric(output.tensors[0].type())) tensors.push_back(output.tensors[0]);
  }
  const auto places = std::ranges::find_if(tensors, [](const Tensor& each) {
    return is_float(each.type()) && (each.rank() == 2 || each.rank() == 3) && each.dims().back() == 4;
  });
  const auto own = [&](const Tensor& each) {
    return each.count() > 0 && places->rank() == 3 ? sliced(each, 0, row, 1) : each;
  };
  if (places == tensors.end()) {
    const bool is_grid = tensors.size() == 1 && tensors[0].rank() == 3 && tensors[0].dims()[0] > row;
    return is_grid ? from_grid(sliced(tensors[0], 0, row, 1)) : std::nullopt;
  }
  const Ints leading(places->dims().begin(), places->dims().end() - 1);
  const auto for_each_box = [&](bool wants_floats) {
    return std::ranges::find_if(tensors, [&](const Tensor& each) {
      const bool has_classes = wants_floats && places->rank() == 3 && each.rank() == 3;
      return &each != &*places && is_float(each.type()) == wants_floats &&
             std::ranges::equal(each.dims() | std::views::take(each.rank() - has_classes), leading);
    });
  };
  const auto scored = for_each_box(true);
  const auto labelled = for_each_box(false);
  if (scored == tensors.end() || (places->rank() == 3 && row >= leading[0])) return std::nullopt;
  const Numbers numbers = own(*places).doubles();
  Numbers scores = own(*scored).doubles();
  if (scores.empty()) return std::vector<Box>{};
  const Ints labels = labelled == tensors.end() ? Ints{} : own(*labelled).integers();
  const int64_t width = scored->rank() == 3 ? scored->dims()[2] : 1;
  const bool are_queries = scored->rank() == 3 && !are_shares(scores);
  const int64_t classes = to_probabilities(scores, width);
  std::vector<Box> boxes;
  for (size_t i = 0; i < numbers.size() / 4; ++i) {
    boxes.push_back(
        best_class(std::span(numbers).subspan(4 * i), are_queries, std::span(scores).subspan(i * width, classes)));
    if (!labels.empty()) boxes.back().label = labels[i];
  }
  return confident(boxes, scored->rank() == 3 && !are_queries);
}

int64_t count_matches(const std::vector<Box>& wanted, const std::vector<Box>& got) {
  std::vector<Box> free = got;
  for (const Box& box : wanted) {
    const auto closeness = [&](const Box& other) { return other.label == box.label ? overlap(box, other) : 0; };
    const auto best = std::ranges::max_element(free, {}, closeness);
    if (best != free.end() && closeness(*best) >= least_overlap) free.erase(best);
  }
  return std::ssize(got) - std::ssize(free);
}

}  // namespace onnxsmith
