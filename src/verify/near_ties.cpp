#include "verify/near_ties.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "ops/operands.h"
#include "verify/comparison.h"

namespace onnxsmith {
namespace {

using Numbers = std::vector<double>;

/// Says which scores of one list are nearly tied.
class Ties {
 public:
  /// `best` is the score furthest out that is selected, or would be.
  Ties(Numbers scores, double best, double tolerance) : tolerance_(tolerance) {
    const double largest = largest_magnitude(scores);
    std::erase_if(scores, [&](double score) { return !(std::abs(score) <= largest); });
    if (scores.empty()) return;
    const auto quartile = [&](size_t which) {
      const auto place = scores.begin() + static_cast<ptrdiff_t>(which * (scores.size() - 1) / 4);
      std::ranges::nth_element(scores, place);
      return *place;
    };
    const double middle = quartile(2);
    usual_spread_ = quartile(3) - quartile(1);
    // An offset would otherwise tie them all.
    widest_ = std::min(10 * tolerance, 0.1) *
              std::max(std::abs(best) <= largest ? std::abs(best - middle) : 0, usual_spread_);
  }

  /// Rounding moves a score by a share of itself and, since it is a sum, by a share of how far the others vary.
  bool operator()(double a, double b) const {
    const double size = std::min(std::abs(a), std::abs(b));
    const double gap =
        std::max(std::min(tolerance_ * (2 * size + 4 * usual_spread_), widest_), tolerance_ / 100 * size);
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= gap;
  }

 private:
  double tolerance_;
  double usual_spread_ = 0;
  double widest_ = 0;
};

/// Quantizing reorders more than near ties, which loses no object.
bool keeps_order(double tolerance) { return tolerance < quantized_tie_tolerance; }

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

/// Rank by rank, the other's pick must have about the score of ours. Where order does not count, that goes only for the
/// picks that the two do not share.
Numbers ranking_agreement(const SelectionRecord& own, const Tensor& other, double tolerance) {
  if (other.dims() != own.picks.dims() || other.count() == 0) return Numbers(own.picks.count(), 0);
  const Numbers all = own.scores.doubles();
  const std::array picks{own.picks.integers(), other.integers()};
  const int64_t length = picks_per_row(own, other);
  const int64_t width = own.scores.dims()[own.axis];
  const int64_t inner = element_count(std::span(own.scores.dims()).subspan(own.axis + 1)).value();
  int64_t lost = 0;
  for (int64_t row = 0; row < other.count() / length; ++row) {
    const auto row_of = [&]<class List>(const List& list, int64_t size) {
      return list | std::views::drop(row / inner * size * inner + row % inner) | std::views::stride(inner) |
             std::views::take(size) | std::ranges::to<List>();
    };
    std::array places{row_of(picks[0], length), row_of(picks[1], length)};
    if (places[0] == places[1]) continue;
    const Numbers scores = row_of(all, width);
    const Ties are_tied(scores, scores.at(places[0][0]), tolerance);
    if (!own.is_sorted || !keeps_order(tolerance)) {
      const std::array sets{places[0] | std::ranges::to<std::set>(), places[1] | std::ranges::to<std::set>()};
      for (const size_t side : {0, 1}) {
        std::erase_if(places[side], [&](int64_t place) { return sets[1 - side].contains(place); });
        std::ranges::sort(
            places[side], [](double a, double b) { return std::is_lt(std::strong_order(a, b)); },
            [&](int64_t place) { return scores.at(place); });
      }
    }
    for (const auto [ours, theirs] : std::views::zip(places[0], places[1]))
      lost += are_tied(scores.at(ours), scores.at(theirs)) ? 0 : 1;
  }
  // Another object has taken the place of each.
  Numbers kept(other.count() + lost, 1);
  std::fill_n(kept.begin(), lost, 0);
  return kept;
}

Numbers threshold_agreement(const SelectionRecord& own, const Tensor& other, double tolerance) {
  const Numbers scores = own.scores.doubles();
  const Numbers limits = own.limit.doubles();
  const Ints ours = own.picks.integers();
  const Ints theirs = other.integers();
  if (scores.empty()) return {};
  const Ties are_tied(scores, own.direction > 0 ? std::ranges::max(scores) : std::ranges::min(scores), tolerance);
  Numbers kept;
  size_t added = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    const bool agrees = ours[i] == theirs[i] || are_tied(scores[i], limits[i % limits.size()]);
    if (ours[i] != 0) kept.push_back(agrees ? 1 : 0);
    added += ours[i] == 0 && !agrees ? 1 : 0;
  }
  kept.insert(kept.end(), added, 1);
  return kept;
}

/// A number may end on another whole one if it has moved by half a step at most, or by no more than an output may.
Numbers rounding_agreement(const SelectionRecord& own, const SelectionRecord& other, double tolerance) {
  const std::array numbers{own.scores.doubles(), other.scores.doubles(), own.picks.doubles(), other.picks.doubles()};
  const double allowed = std::max(std::min(50 * tolerance, 0.5), tolerance * largest_magnitude(numbers[0]));
  return std::views::zip_transform(
             [&](double a, double b, double ours, double theirs) {
               return ours != theirs && std::abs(a - b) > allowed ? 0.0 : 1.0;
             },
             numbers[0], numbers[1], numbers[2], numbers[3]) |
         std::ranges::to<Numbers>();
}

/// Two results of NonMaxSuppression, judged by the scores and boxes of the first.
class Suppression {
 public:
  Suppression(const SelectionRecord& own, const SelectionRecord& other, double tolerance)
      : own_(own),
        scores_(own.scores.doubles()),
        boxes_(own.operands[0]->doubles()),
        moved_boxes_(other.operands[0]->doubles()),
        tolerance_(tolerance),
        are_tied_(scores_, scores_.empty() ? 0 : std::ranges::max(scores_), tolerance) {}

  Numbers agreement(const Tensor& other) {
    Lists ours = lists_in(own_.picks);
    Lists theirs = lists_in(other);
    for (const auto& [list, boxes] : ours) {
      for (const int64_t box : boxes) {
        for (const int64_t axis : {0, 1}) {
          const auto [start, end] = span_of(boxes_, list, box, axis);
          longest_side_ = std::max(longest_side_, finite_magnitude(end - start));
        }
      }
    }
    const auto misplaced = keeps_order(tolerance_) ? out_of_order(other) : Lists{};
    Numbers kept;
    for (const auto& [list, boxes] : ours) {
      for (const int64_t box : boxes) {
        const bool is_misplaced = misplaced.contains(list) && misplaced.at(list).contains(box);
        kept.push_back(!is_misplaced && may_be_missing(list, box, boxes, theirs[list]) ? 1 : 0);
      }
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

  /// The boxes that come after a clearly worse one. What follows may take only the first few.
  Lists out_of_order(const Tensor& picks) const {
    Lists lists;
    std::map<int64_t, double> worst;
    for (const Ints rows = picks.integers(); const auto row : rows | std::views::chunk(3)) {
      const int64_t list = row[0] * own_.scores.dims()[1] + row[1];
      const double value = score(list, row[2]);
      double& so_far = worst.try_emplace(list, value).first->second;
      if (value > so_far && !are_tied_(value, so_far)) lists[list].insert(row[2]);
      so_far = std::min(so_far, value);
    }
    return lists;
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
    if (other.contains(box) || are_tied_(value, least_score_)) return true;
    const auto is_no_worse = [&](int64_t rival) {
      return score(list, rival) >= value || are_tied_(score(list, rival), value);
    };
    const auto most = static_cast<size_t>(std::clamp(most_boxes_, 0.0, 1e12));
    if (other.size() == most && own.size() <= most && std::ranges::all_of(other, is_no_worse)) return true;
    return std::ranges::any_of(other, [&](int64_t rival) {
      if (!is_no_worse(rival)) return false;
      const bool overlaps = overlap(boxes_, list, box, rival) > most_overlap_;
      const bool has_crossed = overlaps != (overlap(moved_boxes_, list, box, rival) > most_overlap_) &&
                               has_barely_moved(list, box) && has_barely_moved(list, rival);
      // The runtime's own arithmetic has fewer digits.
      const bool is_on_edge = std::abs(overlap(boxes_, list, box, rival) - most_overlap_) < 1e-5 && most_overlap_ > 0;
      return has_crossed || is_on_edge || (overlaps && !own.contains(rival));
    });
  }

  const SelectionRecord& own_;
  Numbers scores_;
  Numbers boxes_;
  /// As the other has them.
  Numbers moved_boxes_;
  double tolerance_;
  Ties are_tied_;
  double most_boxes_ = own_.settings()[0];
  double most_overlap_ = own_.settings()[1];
  double least_score_ = own_.settings()[2];
  double longest_side_ = 0;
};

}  // namespace

std::optional<SelectionRecord> SelectionRecord::of(const Node& node, const Operands& operands, const Tensor& picks) {
  SelectionRecord found{.op = node.kind(), .scores = *operands.at(0), .picks = picks, .operands = operands};
  if (!is_float(found.scores.type())) return std::nullopt;
  if (node.is("Sigmoid")) {
    found.kind = Kind::Map;
  } else if (node.is_any({"Cast", "Ceil", "Floor", "Round"})) {
    found.kind = Kind::Rounding;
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

std::vector<double> SelectionRecord::settings() const {
  if (kind != Kind::Suppression) return kind == Kind::Threshold ? limit.doubles() : Numbers{};
  Numbers all{0, 0, -INFINITY};
  for (size_t i = 2; i < std::min<size_t>(operands.size(), 5); ++i) {
    if (operands[i] && operands[i]->count() > 0) all[i - 2] = operands[i]->doubles()[0];
  }
  return all;
}

int64_t SelectionRecord::changes_in(const SelectionRecord& other) const {
  if (kind == Kind::Map) return 0;
  const Ints ours = picks.integers();
  const Ints theirs = other.picks.integers();
  const auto rows = std::views::chunk(kind == Kind::Suppression ? 3 : 1);
  return std::abs(std::ssize(ours | rows) - std::ssize(theirs | rows)) +
         std::ranges::count(std::views::zip_transform(std::ranges::equal, ours | rows, theirs | rows), false);
}

int64_t SelectionRecord::count() const {
  if (kind == Kind::Map) return 0;
  if (kind == Kind::Threshold) return std::ranges::count(picks.integers(), 1);
  return kind == Kind::Suppression ? picks.count() / 3 : picks.count();
}

std::optional<Tensor> SelectionRecord::lowered() const {
  constexpr int64_t few = 8;
  if (kind == Kind::Ranking || count() > 0 || scores.count() == 0) return std::nullopt;
  if (kind == Kind::Map) return std::ranges::max(picks.doubles()) < least_likely ? std::optional(scores) : std::nullopt;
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
  if (kind == Kind::Rounding) return rounding_agreement(*this, other, tolerance);
  if (kind == Kind::Ranking) return ranking_agreement(*this, other.picks, tolerance);
  if (kind == Kind::Threshold) return threshold_agreement(*this, other.picks, tolerance);
  return Suppression(*this, other, tolerance).agreement(other.picks);
}

}  // namespace onnxsmith
