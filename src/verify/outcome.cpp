#include "verify/outcome.h"

#include <algorithm>
#include <map>

namespace onnxsmith {

const Outcome::Worst* Outcome::of(const std::string& output) const {
  const auto found = std::ranges::lower_bound(worst, output, {}, &Difference::output);
  return found == worst.end() || found->output != output ? nullptr : &*found;
}

Outcome compare_runs(const Runs& wanted, Runs got, Precisions precisions) {
  // Rounding may change a decision, but it makes no NaN.
  const auto gravity = [](const Difference& each) {
    return std::tuple(!each.fault.empty() && !each.is_decision, !each.fault.empty(), each.relative_error);
  };
  std::map<std::string, Outcome::Worst> by_name;
  for (size_t trial = 0; trial < wanted.size(); ++trial) {
    for (const Difference& each : compare_outputs(wanted[trial], got[trial], precisions)) {
      const auto [known, is_new] = by_name.try_emplace(each.output);
      if (is_new || gravity(each) > gravity(known->second)) known->second = {each, trial};
    }
  }
  Outcome outcome{.runs = std::move(got)};
  for (auto& [name, worst] : by_name) outcome.worst.push_back(std::move(worst));
  return outcome;
}

}  // namespace onnxsmith
