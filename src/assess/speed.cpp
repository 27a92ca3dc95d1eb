#include "assess/speed.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace onnxsmith {

double percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], place - static_cast<double>(below));
}

void Race::round(size_t input) {
  const bool result_starts = rounds_.size() % 2 == 1;
  const double first = run_(result_starts, input);
  const double second = run_(!result_starts, input);
  rounds_.push_back(result_starts ? Timing{second, first} : Timing{first, second});
}

std::optional<Timing> Race::finish(size_t count, double seconds) {
  constexpr size_t enough_rounds = 41;
  // The runtime plans its buffers in the first run, and first touches them in the second.
  constexpr size_t steady_rounds = 5;
  constexpr double patience = 6;
  const auto time_for = [&](size_t rounds) { return rounds < steady_rounds ? patience * seconds : seconds; };
  while (rounds_.size() < 2 || (rounds_.size() < enough_rounds && stopwatch_.seconds() < time_for(rounds_.size()))) {
    if (!rounds_.empty() && rounds_[0].after == 0) break;
    round(rounds_.size() % count);
  }
  if (rounds_[0].after == 0) return std::nullopt;
  const auto median = [&](auto figure) {
    return percentile(rounds_ | std::views::drop(rounds_.size() > 2 ? 2 : 1) | std::views::transform(figure) |
                          std::ranges::to<std::vector>(),
                      0.5);
  };
  const double before = median(&Timing::before);
  return Timing{before, before > 0 ? before / median(&Timing::speedup) : median(&Timing::after)};
}

}  // namespace onnxsmith
