#include "verify/near_ties.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "ops/operands.h"

namespace onnxsmith {
namespace {

using Numbers = std::vector<double>;

/// Scores this close are tied. That depends on their size, and must stay small beside their spread, or an offset would
/// tie them all.
double tie_gap(const Numbers& scores, double largest_picked, double tolerance) {
  double low = INFINITY;
  double high = -INFINITY;
  for (const double score : scores) {
    if (std::isfinite(score)) std::tie(low, high) = std::pair(std::min(low, score), std::max(high, score));
  }
  return tolerance * std::clamp(10 * (high - low), largest_picked / 100, 2 * largest_picked);
}

double finite_magnitude(double number) { return std::isfinite(number) ? std::abs(number) : 0; }

/// The place among the scores of each index along `axis`. Its axis has `picked` elements.
Ints flat_places(const Tensor& indices, const Ints& dims, int64_t axis, int64_t picked) {
  const int64_t inner = element_count(std::span(dims).subspan(axis + 1)).value();
  Ints places = indices.integers();
  for (int64_t i = 0; int64_t& place : places) {
    place = (i / (picked * inner) * dims[axis] + place) * inner + i % inner;
    ++i;
  }
  return places;
}

int64_t picks_per_row(const SelectionRecord& own, const Tensor& picks) {
  return own.scores.count() == 0 ? 0 : picks.count() / (own.scores.count() / own.scores.dims()[own.axis]);
}

/// Rank by rank, the other's pick must have about the score of ours.
Numbers ranking_agreement(const SelectionRecord& own, const Tensor& other, double tolerance) {
  Numbers kept(own.picks.count(), 0);
  if (other.dims() != own.picks.dims() || kept.empty()) return kept;
  const Numbers all = own.scores.doubles();
  std::array picked{own.scores_at(own.picks).doubles(), own.scores_at(other).doubles()};
  const int64_t length = picks_per_row(own, other);
  const int64_t inner = element_count(std::span(own.scores.dims()).subspan(own.axis + 1)).value();
  const double gap = tie_gap(all, std::ranges::max(picked[0] | std::views::transform(finite_magnitude)), tolerance);
  for (int64_t row = 0; row < std::ssize(kept) / length; ++row) {
    const auto ranks = [&](Numbers& each) {
      return each | std::views::drop(row / inner * length * inner + row % inner) | std::views::stride(inner) |
             std::views::take(length);
    };
    for (Numbers& each : own.is_sorted ? std::span<Numbers>() : std::span(picked)) std::ranges::sort(ranks(each));
    for (auto&& [flag, ours, theirs] : std::views::zip(ranks(kept), ranks(picked[0]), ranks(picked[1])))
      flag = ours != theirs && std::abs(ours - theirs) > gap ? 0 : 1;
  }
  return kept;
}

Numbers threshold_agreement(const SelectionRecord& own, const Tensor& other, double tolerance) {
  const Numbers scores = own.scores.doubles();
  const Numbers limits = own.limit.doubles();
  const Ints ours = own.picks.integers();
  const Ints theirs = other.integers();
  double largest = 0;
  for (size_t i = 0; i < scores.size(); ++i)
    largest = std::max(largest, finite_magnitude(ours[i] != 0 ? scores[i] : limits[i % limits.size()]));
  const double gap = tie_gap(scores, largest, tolerance);
  Numbers kept;
  size_t added = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    const bool agrees = ours[i] == theirs[i] || std::abs(scores[i] - limits[i % limits.size()]) <= gap;
    if (ours[i] != 0) kept.push_back(agrees ? 1 : 0);
    added += ours[i] == 0 && !agrees ? 1 : 0;
  }
  kept.insert(kept.end(), added, 1);
  return kept;
}

/// Two results of NonMaxSuppression, judged by the scores and boxes of the first.
class Suppression {
 public:
  Suppression(const SelectionRecord& own, const SelectionRecord& other, double tolerance)
      : own_(own),
        scores_(own.scores.doubles()),
        boxes_(own.operands[0]->doubles()),
        moved_boxes_(other.operands[0]->doubles()),
        tolerance_(tolerance) {}

  Numbers agreement(const Tensor& other) {
    Lists ours = lists_in(own_.picks);
    Lists theirs = lists_in(other);
    double largest = finite_magnitude(setting(4, 0));
    for (const auto& [list, boxes] : ours) {
      for (const int64_t box : boxes) {
        largest = std::max(largest, finite_magnitude(score(list, box)));
        for (const int64_t axis : {0, 1}) {
          const auto [start, end] = span_of(boxes_, list, box, axis);
          longest_side_ = std::max(longest_side_, finite_magnitude(end - start));
        }
      }
    }
    gap_ = tie_gap(scores_, largest, tolerance_);
    Numbers kept;
    for (const auto& [list, boxes] : ours) {
      for (const int64_t box : boxes) kept.push_back(may_be_missing(list, box, boxes, theirs[list]) ? 1 : 0);
    }
    for (const auto& [list, boxes] : theirs) {
      for (const int64_t box : boxes) {
        if (!may_be_missing(list, box, boxes, ours[list])) kept.push_back(1);
      }
    }
    return kept;
  }

 private:
  /// The boxes that are kept, for each picture and class.
  using Lists = std::map<int64_t, std::set<int64_t>>;

  Lists lists_in(const Tensor& picks) const {
    Lists lists;
    for (const Ints rows = picks.integers(); const auto row : rows | std::views::chunk(3))
      lists[row[0] * own_.scores.dims()[1] + row[1]].insert(row[2]);
    return lists;
  }

  double setting(size_t input, double usual) const {
    const bool is_given = input < own_.operands.size() && own_.operands[input] && own_.operands[input]->count() > 0;
    return is_given ? own_.operands[input]->doubles()[0] : usual;
  }
  double score(int64_t list, int64_t box) const { return scores_[list * own_.scores.dims()[2] + box]; }

  std::pair<double, double> span_of(const Numbers& boxes, int64_t list, int64_t box, int64_t axis) const {
    const double* numbers = &boxes[4 * (list / own_.scores.dims()[1] * own_.scores.dims()[2] + box) + axis];
    return own_.has_centres ? std::pair(numbers[0] - numbers[2] / 2, numbers[0] + numbers[2] / 2)
                            : std::pair(std::min(numbers[0], numbers[2]), std::max(numbers[0], numbers[2]));
  }

  bool has_barely_moved(int64_t list, int64_t box) const {
    return std::ranges::all_of(Ints{0, 1}, [&](int64_t axis) {
      const auto [a, b] = std::pair(span_of(boxes_, list, box, axis), span_of(moved_boxes_, list, box, axis));
      return std::max(std::abs(a.first - b.first), std::abs(a.second - b.second)) <= tolerance_ * longest_side_;
    });
  }

  double overlap(const Numbers& boxes, int64_t list, int64_t first, int64_t second) const {
    std::array<double, 3> areas{1, 1, 1};
    for (const int64_t axis : {0, 1}) {
      const auto [a, b] = std::pair(span_of(boxes, list, first, axis), span_of(boxes, list, second, axis));
      areas = {areas[0] * (a.second - a.first), areas[1] * (b.second - b.first),
               areas[2] * std::max(0.0, std::min(a.second, b.second) - std::max(a.first, b.first))};
    }
    return areas[2] > 0 ? areas[2] / (areas[0] + areas[1] - areas[2]) : 0;
  }

  /// Whether a box of `list` is in `other` too, or a near tie explains why it is not.
  bool may_be_missing(int64_t list, int64_t box, const std::set<int64_t>& own, const std::set<int64_t>& other) const {
    const double value = score(list, box);
    if (other.contains(box) || std::abs(value - setting(4, -INFINITY)) <= gap_) return true;
    const auto is_no_worse = [&](int64_t rival) { return score(list, rival) >= value - gap_; };
    const auto most = static_cast<size_t>(std::clamp(setting(2, 0), 0.0, 1e12));
    if (other.size() == most && own.size() <= most && std::ranges::all_of(other, is_no_worse)) return true;
    return std::ranges::any_of(other, [&](int64_t rival) {
      if (!is_no_worse(rival)) return false;
      const bool overlaps = overlap(boxes_, list, box, rival) > setting(3, 0);
      const bool has_crossed = overlaps != (overlap(moved_boxes_, list, box, rival) > setting(3, 0)) &&
                               has_barely_moved(list, box) && has_barely_moved(list, rival);
      // The runtime's own arithmetic has fewer digits.
      const bool is_on_edge = std::abs(overlap(boxes_, list, box, rival) - setting(3, 0)) < 1e-5 && setting(3, 0) > 0;
      return has_crossed || is_on_edge || (overlaps && !own.contains(rival));
    });
  }

  const SelectionRecord& own_;
  Numbers scores_;
  Numbers boxes_;
  /// As the other has them.
  Numbers moved_boxes_;
  double tolerance_;
  double gap_ = 0;
  double longest_side_ = 0;
};

}  // namespace

std::optional<SelectionRecord> SelectionRecord::of(const Node& node, const Operands& operands, const Tensor& picks) {
  SelectionRecord found{.scores = *operands.at(0), .picks = picks, .operands = operands};
  if (!is_float(found.scores.type())) return std::nullopt;
  if (node.is("Sigmoid")) {
    found.kind = Kind::Map;
  } else if (node.is("NonMaxSuppression")) {
    found.kind = Kind::Suppression;
    found.scores = *operands.at(1);
    found.has_centres = node.int_or("center_point_box", 0) != 0;
  } else if (picks.type() == ElementType::Bool) {
    found.kind = Kind::Threshold;
    found.limit = *operands.at(1);
    found.direction = node.kind().starts_with("Greater") ? 1 : -1;
    if (found.scores.count() == 1 && found.limit.count() != 1) {
      std::swap(found.scores, found.limit);
      found.direction = -found.direction;
    }
    // The limit is one number, or one for each class on the last axis, or for each score.
    const Ints& own = found.limit.dims();
    const auto varying = own | std::views::drop_while([](int64_t size) { return size == 1; }) | std::ranges::to<Ints>();
    if (found.scores.count() != picks.count() ||
        !std::ranges::equal(varying, std::span(picks.dims()).last(varying.size())))
      return std::nullopt;
  } else {
    const auto along = normalize_axis(node.int_or("axis", node.is("TopK") ? -1 : 0), found.scores.rank());
    if (!along) return std::nullopt;
    found.axis = *along;
    found.is_sorted = node.int_or("sorted", 1) != 0;
  }
  return found;
}

int64_t SelectionRecord::count() const {
  if (kind == Kind::Map) return 0;
  if (kind == Kind::Threshold) return std::ranges::count(picks.integers(), 1);
  return kind == Kind::Ranking ? picks.count() : picks.count() / 3;
}

std::optional<Tensor> SelectionRecord::lowered() const {
  constexpr int64_t few = 8;
  constexpr double unlikely = 0.01;
  if (kind == Kind::Ranking || count() > 0 || scores.count() == 0) return std::nullopt;
  if (kind == Kind::Map) return std::ranges::max(picks.doubles()) < unlikely ? std::optional(scores) : std::nullopt;
  Numbers merits = scores.doubles();
  for (double& merit : merits) merit = std::isnan(merit) ? -INFINITY : merit * direction;
  Ints best(merits.size());
  std::ranges::iota(best, 0);
  std::ranges::stable_sort(best, std::greater{}, [&](int64_t place) { return merits[place]; });
  best.resize(std::min(few, scores.count()));
  Ints result(kind == Kind::Threshold ? scores.count() : 0);
  for (const int64_t place : best) {
    if (kind == Kind::Threshold) {
      result[place] = 1;
    } else {
      const int64_t list = place / scores.dims()[2];
      result.append_range(Ints{list / scores.dims()[1], list % scores.dims()[1], place % scores.dims()[2]});
    }
  }
  return Tensor::from_integers(picks.type(), kind == Kind::Threshold ? picks.dims() : Ints{std::ssize(best), 3},
                               result);
}

Tensor SelectionRecord::scores_at(const Tensor& places) const {
  const Numbers all = scores.doubles();
  Numbers picked;
  for (const int64_t place : flat_places(places, scores.dims(), axis, picks_per_row(*this, places)))
    picked.push_back(all.at(place));
  return Tensor::from_doubles(scores.type(), places.dims(), picked);
}

std::vector<double> SelectionRecord::agreement(const SelectionRecord& other, double tolerance) const {
  if (kind == Kind::Map) return {};
  if (kind == Kind::Ranking) return ranking_agreement(*this, other.picks, tolerance);
  if (kind == Kind::Threshold) return threshold_agreement(*this, other.picks, tolerance);
  return Suppression(*this, other, tolerance).agreement(other.picks);
}

}  // namespace onnxsmith
