#include "inputs/input_values.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/hash.h"
#include "base/random.h"
#include "base/text.h"

namespace onnxsmith {
namespace {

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
      for (int64_t i = 0; i < count; ++i) words[i] = text_at(i, dims);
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
    } else if (input_.role == InputSpec::Role::Keys) {
      std::ranges::iota(values, 0);
    } else if (input_.role == InputSpec::Role::Lengths && !choice_.has_short_lengths()) {
      fill_lengths(values, evaluate(input_.limits[0], sizes).value_or(1));
    } else if (is_float(type) && !are_indices()) {
      std::ranges::generate(values, [&] { return real(); });
    } else if (type == ElementType::Bool && count == 1) {
      values[0] = choice_.switches_are_on() ? 1 : 0;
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
    for (int64_t i = 0; i < count && input_.examples.empty(); ++i) {
      const auto known = known_at(i, dims, &Categories::numbers);
      // One setting is no list: the other sets try what happens without it.
      if (!known.empty() && (count > 1 || known.size() > 1 || choice_.switches_are_on())) values[i] = pick(known, i);
    }
    return Tensor::from_doubles(type, dims, values);
  }

 private:
  bool are_indices() const {
    return input_.role == InputSpec::Role::Indices || input_.role == InputSpec::Role::SignedIndices;
  }

  /// The longest list that holds for an element, or the settings together.
  template <class Each>
  std::vector<Each> known_at(int64_t element, const Ints& dims, std::vector<Each> Categories::* list) const {
    std::vector<Each> known;
    for (const Categories& each : input_.categories) {
      const int64_t column = dims.empty() ? 0 : element % dims.back();
      if (!each.columns.empty() && !std::ranges::contains(each.columns, column)) continue;
      if ((each.*list).size() == 1 && !std::ranges::contains(known, (each.*list)[0])) known.append_range(each.*list);
      if ((each.*list).size() > known.size()) known = each.*list;
    }
    return known;
  }

  /// A map's keys are distinct, and a single value goes through its list set by set.
  template <class Each>
  Each pick(const std::vector<Each>& known, int64_t element) {
    if (input_.role == InputSpec::Role::Keys) return known[element % known.size()];
    if (input_.facts.static_shape().and_then(element_count) == 1) return known[choice_.set % known.size()];
    return known[random_.between(0, std::ssize(known) - 1)];
  }

  std::string text_at(int64_t element, const Ints& dims) {
    const auto known = known_at(element, dims, &Categories::words);
    if (known.empty()) return std::to_string(input_.role == InputSpec::Role::Keys ? element : random_.between(0, 9));
    std::string words = pick(known, element);
    const bool is_sentence = std::ranges::contains(input_.categories, true, &Categories::are_tokens);
    for (int64_t more = is_sentence ? random_.between(2, 8) : 0; more > 0; --more)
      words += " " + known[random_.between(0, std::ssize(known) - 1)];
    return words;
  }

  /// The first sample fills its tensor, and the others are padded.
  void fill_lengths(std::vector<double>& values, int64_t extent) {
    for (double& value : values) value = static_cast<double>(random_.between(extent - extent / 3, extent));
    if (!values.empty()) values[0] = static_cast<double>(extent);
  }

  double real() {
    const double value = random_.normal();
    if (input_.role == InputSpec::Role::Factors) return 1 + std::tanh(value) / 4;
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

}  // namespace

Tensor make_values(const InputSpec& input, const Ints& dims, const SizeValues& sizes, const SyntheticChoice& choice,
                   Padding padding) {
  return ValueMaker(input, choice, padding).make(dims, sizes);
}

}  // namespace onnxsmith
