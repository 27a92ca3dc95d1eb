#include "inputs/synthetic_inputs.h"

#include <algorithm>
#include <array>
#include <utility>

#include "algebra/size_names.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/text.h"
#include "inputs/namesake_sizes.h"

namespace onnxsmith {
namespace {

bool switches_are_on(const SyntheticChoice& choice) { return choice.set % 2 == 0; }

/// Small, and different for each symbol, so that mixed-up axes show.
int64_t wanted_size(const InputSpec& input, size_t axis, int64_t ordinal, const SyntheticChoice& choice) {
  constexpr std::array batches{2, 1, 3};
  constexpr std::array customary{0, 0, 1, 32, 64, 224, 256, 1024};
  const bool is_image = input.facts.rank() >= 4 && axis >= 2 &&
                        std::ranges::contains(Dims{1, 3, 4}, (*input.facts.shape)[1]) &&
                        !(input.facts.rank() == 4 && input.facts.shape->back().is_constant());
  if (axis == 0 && input.facts.rank() > 1)
    return choice.attempt < 2 || choice.attempt == 3 ? batches[choice.set % 3] : 1;
  if (choice.attempt >= 2)
    return int64_t{customary[choice.attempt]} * (choice.attempt == 2 || choice.attempt == 3 ? 1 + choice.set : 1);
  if (is_image) return 16 + 8 * ((ordinal + choice.set) % 3);
  return 3 + 2 * (ordinal % 4) + int64_t{5} * choice.set;
}

void fill_from(const Tensor& example, const Ints& dims, std::vector<double>& values) {
  const auto source = example.doubles();
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    int64_t place = 0;
    for (int64_t axis = example.rank() - 1, rest = i, stride = 1; axis >= 0; --axis) {
      place += rest % dims[axis] % example.dims()[axis] * stride;
      rest /= dims[axis];
      stride *= example.dims()[axis];
    }
    values[i] = source[place];
  }
}

class ValueMaker {
 public:
  ValueMaker(const InputSpec& input, const SyntheticChoice& choice, Padding padding)
      : input_(input), choice_(choice), padding_(padding), random_(hash_text(input.name, choice.set)) {}

  Tensor make(const Ints& dims, const SizeValues& sizes) {
    constexpr int64_t most_elements = int64_t{1} << 28U;
    const ElementType type = input_.facts.type;
    const int64_t count = element_count(dims).value_or(INT64_MAX);
    if (count > most_elements) throw RunError(text("the input '{}' is too large to generate", input_.name));
    if (type == ElementType::String) {
      std::vector<std::string> words(count);
      std::ranges::generate(words, [&] { return std::to_string(random_.between(0, 9)); });
      return Tensor::from_strings(dims, std::move(words));
    }
    if (!is_numeric(type)) {
      // Bytes this small are finite in every packed and 8-bit float type.
      Bytes bytes(packed_size(type, count));
      std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random_.between(0, 0x3f)); });
      return Tensor::from_bytes(type, dims, std::move(bytes));
    }
    std::vector<double> values(count);
    if (!input_.examples.empty() && choice_.attempt + 1 < SyntheticChoice::attempts) {
      fill_from(input_.examples[choice_.set % input_.examples.size()], dims, values);
    } else if (is_float(type)) {
      std::ranges::generate(values, [&] { return real(); });
    } else if (type == ElementType::Bool && count == 1) {
      values[0] = switches_are_on(choice_) ? 1 : 0;
    } else if (input_.role == InputSpec::Role::Mask) {
      fill_mask(values, dims.empty() ? 1 : dims.back());
    } else {
      const auto [low, high] = integer_range(sizes);
      // Never 0 outside indices: dividing by it would kill the process.
      std::ranges::generate(values, [&] {
        const int64_t value = random_.between(low, high);
        return static_cast<double>(value == 0 && !are_indices() ? high : value);
      });
      if (are_indices()) mix_in_ends(values, high);
      if (input_.role == InputSpec::Role::SignedIndices && choice_.attempt == 0 && can_hold(type, -1))
        mix_in_negatives(values, high + 1);
    }
    return Tensor::from_doubles(type, dims, values);
  }

 private:
  bool are_indices() const {
    return input_.role == InputSpec::Role::Indices || input_.role == InputSpec::Role::SignedIndices;
  }

  double real() {
    const double value = random_.normal();
    return choice_.positive || choice_.attempt > 0 ? 0.1 + std::min(std::abs(value), 2.0) * 0.4 : value;
  }

  /// Vocabularies keep their special tokens at either end, and those give the largest activations.
  void mix_in_ends(std::vector<double>& values, int64_t highest) const {
    const Ints ends{1, highest, 2, 0, highest - 1, 3};
    for (size_t i = 2, turn = 3 * static_cast<size_t>(choice_.set); i < values.size() && i < 3 * ends.size(); i += 3)
      values[i] = static_cast<double>(std::clamp<int64_t>(ends[turn++ % ends.size()], 0, highest));
  }

  /// Some are counted from the end, which many fused kernels do not understand.
  void mix_in_negatives(std::vector<double>& values, int64_t limit) const {
    for (size_t i = 1 - choice_.set % 2; i < values.size(); i += 6) values[i] -= static_cast<double>(limit);
  }

  /// Rows with holes anywhere, at the start too, and in the third set an empty row, unless the user ruled that out.
  void fill_mask(std::vector<double>& values, int64_t row) {
    for (size_t start = 0; start < values.size(); start += row) {
      if (padding_ != Padding::Any) {
        std::fill_n(&values[start], padding_ == Padding::None ? row : random_.between(1, row), 1);
        continue;
      }
      for (int64_t i = 0; i < row; ++i) values[start + i] = choice_.attempt > 0 || random_.between(0, 3) > 0 ? 1 : 0;
      if (choice_.attempt == 0 && start == 0) values[choice_.set == 1 ? 0 : row / 2] = 0;
      values[start + (choice_.set == 1 ? row - 1 : 0)] = 1;
    }
    const bool wants_empty_row =
        choice_.set == 2 && choice_.attempt == 0 && padding_ == Padding::Any && std::ssize(values) > row;
    if (wants_empty_row) std::fill(values.end() - row, values.end(), 0);
  }

  std::pair<int64_t, int64_t> integer_range(const SizeValues& sizes) const {
    const ElementType type = input_.facts.type;
    if (are_indices()) {
      int64_t limit = choice_.attempt > 0 ? 2 : int64_t{1} << (std::min(bits_of(type), 32) - 1);
      for (const Dim each : input_.limits) limit = std::min(limit, evaluate(each, sizes).value_or(2));
      return {0, std::max<int64_t>(limit - 1, 0)};
    }
    if (choice_.attempt > 0) return {1, 1};
    if (input_.facts.rank() < 2) return {1, 4};  // lengths, counts and steps
    return {can_hold(type, -1) ? -9 : 1, bits_of(type) == 8 ? 127 : 9};
  }

  const InputSpec& input_;
  SyntheticChoice choice_;
  Padding padding_;
  RandomNumbers random_;
};

/// A small default is overridden in the second set, to show that it still can be.
std::optional<Tensor> overriding_value(const Tensor& fallback, const SyntheticChoice& choice) {
  constexpr int64_t largest = 4096;
  if (choice.set != 1 || choice.attempt > 0 || !is_float(fallback.type()) || fallback.count() > largest)
    return std::nullopt;
  std::vector<double> values = fallback.doubles();
  for (double& value : values) value = value * 1.125 + 0.03125;
  return Tensor::from_doubles(fallback.type(), fallback.dims(), values);
}

struct SizeChoice {
  SizeValues values;
  /// The demands, from strict to loose.
  std::vector<std::vector<Constraint>> tiers{3};
};

/// Each symbol in `same` gets the size of the one that it maps to.
SizeChoice solve_for(const InputProfile& profile, const SyntheticChoice& choice, const SizeMap& same) {
  using enum SizeDemand::When;
  Dims symbols;
  SizeChoice sizes;
  auto& [values, tiers] = sizes;
  for (const InputSpec& input : profile.inputs) {
    for (size_t axis = 0; std::cmp_less(axis, input.facts.rank()); ++axis) {
      const Dim dim = substitute((*input.facts.shape)[axis], same);
      if (dim.is_constant() || values.contains(dim)) continue;
      const bool has_default = input.default_value && input.default_value->rank() == input.facts.rank();
      values[dim] =
          has_default ? input.default_value->dims()[axis] : wanted_size(input, axis, std::ssize(symbols), choice);
      symbols.push_back(dim);
    }
  }
  // Sizes that broadcast are usually meant to be equal, so that is tried first.
  for (const auto& [constraint, when, is_guess] : profile.demands) {
    if (when == (switches_are_on(choice) ? SwitchesOff : SwitchesOn)) continue;
    Constraint& strict = tiers[0].emplace_back(constraint);
    if (strict.kind == Constraint::Kind::Broadcasts) strict.kind = Constraint::Kind::Equal;
    tiers[1].push_back(constraint);
    if (!is_guess && when != Perhaps) tiers[2].push_back(constraint);
    if (is_guess) std::ranges::stable_partition(symbols, [&](Dim symbol) { return symbol != constraint.left; });
  }
  for (const Dim symbol : profile.size_sets.empty() ? Dims{} : open_sizes(profile)) {
    const auto size = size_in(symbol, profile.size_sets[choice.set % profile.size_sets.size()]);
    if (!size) continue;
    values[symbol] = *size;
    for (auto& tier : tiers) tier.insert(tier.begin(), {Constraint::Kind::Equal, symbol, *size});
  }
  auto merged = tiers;
  for (auto& tier : merged) {
    for (Constraint& each : tier) each = {each.kind, substitute(each.left, same), substitute(each.right, same)};
    std::erase_if(tier, [](const Constraint& each) { return each.left == each.right; });
  }
  solve_sizes(symbols, merged, values);
  for (const auto& [symbol, other] : same) values[symbol] = values.at(other);
  return sizes;
}

}  // namespace

std::string describe(const Sample& sample) {
  constexpr size_t most_listed = 6;
  std::vector<std::string> parts;
  for (const auto& [name, tensor] : sample.feeds) {
    if (parts.size() < most_listed) parts.push_back(name + " " + dims_text(tensor.dims()));
  }
  if (sample.feeds.size() > most_listed) parts.emplace_back("...");
  const std::string listed = parts.empty() ? "no inputs" : join(parts, ", ");
  return sample.origin.empty() ? listed : text("{} ({})", sample.origin, listed);
}

SizeValues choose_sizes(const InputProfile& profile, const SyntheticChoice& choice) {
  const SizeMap firsts = first_namesakes(open_sizes(profile));
  SizeChoice sizes = solve_for(profile, choice, firsts);
  const auto is_met = [&](const Constraint& demand) { return holds(demand, sizes.values); };
  if (firsts.empty()) return sizes.values;
  // Namesakes cannot be equal where a mask is named like the new positions, and covers a cache too.
  if (!std::ranges::all_of(sizes.tiers.back(), is_met)) {
    SizeChoice apart = solve_for(profile, choice, {});
    std::swap(sizes, apart);
    if (!std::ranges::all_of(sizes.tiers.back(), is_met)) return apart.values;
  }
  if (choice.set > 0 && choice.attempt == 0) part_namesakes(profile, sizes.tiers[1], sizes.values, choice.set % 2 == 0);
  return sizes.values;
}

Sample make_sample(const InputProfile& profile, const SyntheticChoice& choice) {
  const SizeValues sizes = choose_sizes(profile, choice);
  Sample sample;
  for (const InputSpec& input : profile.inputs) {
    if (input.default_value) {
      if (auto value = overriding_value(*input.default_value, choice)) sample.feeds[input.name] = *std::move(value);
      continue;
    }
    if (!is_known(input.facts.type))
      throw RunError(text("the input '{}' is not a tensor, so no synthetic one can be generated", input.name));
    Ints dims;
    for (const Dim dim : input.facts.shape.value_or(Dims(1 + (choice.attempt + 1) % 4, 2 + choice.set))) {
      dims.push_back(evaluate(dim, sizes).value());
    }
    sample.feeds[input.name] = ValueMaker(input, choice, profile.promise.of(input.name)).make(dims, sizes);
  }
  return sample;
}

}  // namespace onnxsmith
