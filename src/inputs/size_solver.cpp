#include "inputs/size_solver.h"

#include <algorithm>
#include <unordered_set>

namespace onnxsmith {
namespace {

Dims symbols_of(const Constraint& constraint) {
  Dims symbols = constraint.left.symbols();
  symbols.append_range(constraint.right.symbols());
  return symbols;
}

/// Depth-first search over one group of symbols, within a fixed budget.
class Search {
 public:
  Search(Dims symbols, const std::vector<Constraint>& constraints, SizeValues wanted)
      : symbols_(std::move(symbols)), due_(symbols_.size()), wanted_(std::move(wanted)), values_(wanted_) {
    for (const Constraint& constraint : constraints) {
      const Dims used = symbols_of(constraint);
      const auto last =
          std::ranges::find_last_if(symbols_, [&](Dim symbol) { return std::ranges::contains(used, symbol); });
      if (!last.empty()) due_[last.begin() - symbols_.begin()].push_back(constraint);
    }
  }

  /// Widens the range step by step, so that a wrong early choice is not pursued through thousands of later ones.
  std::optional<SizeValues> run() {
    for (const int64_t reach : {8, 64, 4096}) {
      budget_ = 100'000;
      if (assign(0, reach)) return values_;
    }
    return std::nullopt;
  }

 private:
  bool assign(size_t index, int64_t reach) {
    if (index == symbols_.size()) return true;
    const Dim symbol = symbols_[index];
    const auto works = [&](int64_t size) {
      values_[symbol] = size;
      const auto is_met = [&](const Constraint& constraint) { return --budget_ > 0 && holds(constraint, values_); };
      return std::ranges::all_of(due_[index], is_met) && assign(index + 1, reach);
    };
    // A size that an equation gives outright may be far away.
    for (const Constraint& constraint : due_[index]) {
      if (constraint.kind != Constraint::Kind::Equal || (constraint.left != symbol && constraint.right != symbol))
        continue;
      const Dim other = constraint.left == symbol ? constraint.right : constraint.left;
      if (!other.contains(symbol))
        return evaluate(other, values_)
            .transform([&](int64_t size) { return size > 0 && works(size); })
            .value_or(false);
    }
    const int64_t wanted = wanted_.at(symbol);
    for (int64_t size = wanted; size <= wanted + reach && budget_ > 0; ++size) {
      if (works(size)) return true;
    }
    for (int64_t size = wanted - 1; size >= std::max<int64_t>(1, wanted - reach) && budget_ > 0; --size) {
      if (works(size)) return true;
    }
    return false;
  }

  Dims symbols_;
  std::vector<std::vector<Constraint>> due_;  // by the symbol that completes them
  SizeValues wanted_;
  SizeValues values_;
  int64_t budget_ = 0;
};

/// The symbols that constraints tie to `start`, in the order of `symbols`.
Dims group_of(Dim start, const Dims& symbols, const std::vector<Constraint>& constraints) {
  std::unordered_set<Dim> members{start};
  for (size_t before = 0; before != members.size();) {
    before = members.size();
    for (const Constraint& constraint : constraints) {
      const Dims used = symbols_of(constraint);
      if (std::ranges::any_of(used, [&](Dim symbol) { return members.contains(symbol); })) members.insert_range(used);
    }
  }
  Dims group;
  std::ranges::copy_if(symbols, std::back_inserter(group), [&](Dim symbol) { return members.contains(symbol); });
  return group;
}

}  // namespace

std::optional<int64_t> evaluate(Dim dim, const SizeValues& values) {
  return dim.evaluate(
      [&](Dim symbol) { return values.contains(symbol) ? std::optional(values.at(symbol)) : std::nullopt; });
}

bool holds(const Constraint& constraint, const SizeValues& values) {
  const auto left = evaluate(constraint.left, values);
  const auto right = evaluate(constraint.right, values);
  if (!left || !right) return false;
  if (constraint.kind == Constraint::Kind::AtMost) return *left <= *right;
  return left == right || (constraint.kind == Constraint::Kind::Broadcasts && (left == 1 || right == 1));
}

void solve_sizes(const Dims& symbols, const std::vector<std::vector<Constraint>>& from_strict_to_loose,
                 SizeValues& values) {
  std::unordered_set<Dim> done;
  for (const Dim symbol : symbols) {
    if (done.contains(symbol)) continue;
    const Dims group = group_of(symbol, symbols, from_strict_to_loose.front());
    done.insert_range(group);
    for (const auto& constraints : from_strict_to_loose) {
      if (auto solution = Search(group, constraints, values).run()) {
        values = *std::move(solution);
        break;
      }
    }
  }
}

}  // namespace onnxsmith
