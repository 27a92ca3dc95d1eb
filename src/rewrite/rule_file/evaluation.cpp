#include "rewrite/rule_file/evaluation.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ranges>

#include "base/error.h"

namespace onnxsmith::rule_file {
namespace {

using Kind = Expression::Kind;

Datum truth(std::optional<bool> known) {
  if (!known) throw Declined("it depends on the sizes");
  return Dim(*known ? 1 : 0);
}

std::optional<Datum> integer_arithmetic(std::string_view sign, Dim a, Dim b) {
  if (sign == "+") return a + b;
  if (sign == "-") return a - b;
  if (sign == "*") return a * b;
  if (sign == "min") return min(a, b);
  if (sign == "max") return max(a, b);
  if (b == 0) throw Declined("it divides by zero");
  if (sign == "//") return floor_div(a, b);
  if (sign == "%") return floor_mod(a, b);
  return exact_div(a, b);
}

double real_arithmetic(std::string_view sign, double a, double b) {
  if (sign == "+") return a + b;
  if (sign == "-") return a - b;
  if (sign == "*") return a * b;
  if (sign == "min") return std::min(a, b);
  if (sign == "max") return std::max(a, b);
  if (sign == "//") return std::floor(a / b);
  return sign == "%" ? a - b * std::floor(a / b) : a / b;
}

/// Lists are combined element by element, and a single element with each.
Datum arithmetic(std::string_view sign, const Datum& left, const Datum& right) {
  const Datum a = contents_of(left);
  const Datum b = contents_of(right);
  if (a.as<List>() || b.as<List>()) {
    const List first = elements_of(a);
    const List second = elements_of(b);
    if (first.size() != second.size() && first.size() != 1 && second.size() != 1)
      throw Declined(text("{} and {} differ in length", to_string(a), to_string(b)));
    List result(first.size() == 1 ? second.size() : first.size());
    for (size_t i = 0; i < result.size(); ++i)
      result[i] = arithmetic(sign, first[i % first.size()], second[i % second.size()]);
    return result;
  }
  const auto exact = a.as<Dim>() && b.as<Dim>() ? integer_arithmetic(sign, *a.as<Dim>(), *b.as<Dim>()) : std::nullopt;
  return exact ? *exact : Datum(real_arithmetic(sign, real_of(a), real_of(b)));
}

/// Of lists: whether it holds for all elements.
std::optional<bool> is_below(const Datum& left, const Datum& right, bool or_equal) {
  std::optional<bool> all = true;
  for (const Datum& gap : elements_of(arithmetic("-", right, left))) {
    const auto each = gap.as<Dim>() ? is_less(or_equal ? -1 : 0, *gap.as<Dim>())
                                    : real_of(gap) > 0 || (or_equal && real_of(gap) == 0);
    if (each != true && all != false) all = each;
  }
  return all;
}

Datum element_at(const Datum& list, const Datum& index) {
  const List elements = elements_of(list);
  if (const Datum several = contents_of(index); several.as<List>()) {
    List picked;
    for (const Datum& each : *several.as<List>()) picked.push_back(element_at(elements, each));
    return picked;
  }
  const int64_t place = integer_of(index);
  if (place < -std::ssize(elements) || place >= std::ssize(elements))
    throw Declined(text("{} has no element {}", to_string(elements), place));
  return elements[place < 0 ? place + std::ssize(elements) : place];
}

Datum slice_of(const List& arguments) {
  const List elements = elements_of(arguments[0]);
  const int64_t size = std::ssize(elements);
  const auto bound = [&](const Datum& given, int64_t fallback) {
    const int64_t place = given.as<std::monostate>() ? fallback : integer_of(given);
    return std::clamp<int64_t>(place < 0 ? place + size : place, 0, size);
  };
  const int64_t start = bound(arguments[1], 0);
  return List(elements.begin() + start, elements.begin() + std::max(start, bound(arguments[2], size)));
}

Facts facts_in(const Datum& datum) {
  if (datum.as<Tensor>()) return facts_of(*datum.as<Tensor>());
  if (!datum.as<Value*>()) throw Declined(text("{} is not a tensor", to_string(datum)));
  return (*datum.as<Value*>())->facts;
}

Dims shape_in(const Datum& datum) {
  const Facts facts = facts_in(datum);
  if (!facts.shape) throw Declined(text("the shape of {} is not known", to_string(datum)));
  return *facts.shape;
}

List joined(const List& arguments) {
  List all;
  for (const Datum& argument : arguments) all.append_range(elements_of(argument));
  return all;
}

Datum folded(std::string_view sign, const List& arguments, const std::optional<Datum>& start = std::nullopt) {
  const List all = joined(arguments);
  if (all.empty() && !start) throw Declined("the list is empty");
  Datum result = start ? *start : all[0];
  for (const Datum& each : all) result = arithmetic(sign, result, each);
  return result;
}

Datum mapped(const Datum& argument, Datum (*each)(const Datum&)) {
  const Datum contents = contents_of(argument);
  return contents.as<List>() ? *contents.as<List>() | std::views::transform(each) | std::ranges::to<List>()
                             : each(contents);
}

Datum counted(const Datum& count) {
  constexpr int64_t longest = 4096;
  if (integer_of(count) > longest) throw Declined("the range is too long");
  List all;
  for (int64_t i = 0; i < integer_of(count); ++i) all.emplace_back(Dim(i));
  return all;
}

struct Builtin {
  /// 0 for any number.
  size_t arguments;
  Datum (*call)(const List&);
};

const std::map<std::string, Builtin, std::less<>>& builtins() {
  using A = const List&;
  static const std::map<std::string, Builtin, std::less<>> table{
      {"shape", {1, [](A a) { return list_of(shape_in(a[0])); }}},
      {"rank", {1, [](A a) -> Datum { return Dim(std::ssize(shape_in(a[0]))); }}},
      {"type", {1, [](A a) -> Datum { return std::string(name_of(facts_in(a[0]).type)); }}},
      {"len", {1, [](A a) -> Datum { return Dim(std::ssize(elements_of(a[0]))); }}},
      {"range", {1, [](A a) { return counted(a[0]); }}},
      {"concat", {0, [](A a) -> Datum { return joined(a); }}},
      {"sum", {0, [](A a) { return folded("+", a, Dim(0)); }}},
      {"product", {0, [](A a) { return folded("*", a, Dim(1)); }}},
      {"min", {0, [](A a) { return folded("min", a); }}},
      {"max", {0, [](A a) { return folded("max", a); }}},
      {"abs", {1, [](A a) { return arithmetic("max", a[0], arithmetic("-", Dim(0), a[0])); }}},
      {"sqrt", {1, [](A a) { return mapped(a[0], [](const Datum& x) -> Datum { return std::sqrt(real_of(x)); }); }}},
      {"not", {1, [](A a) { return truth(integer_of(a[0]) == 0); }}},
      {"==", {2, [](A a) { return truth(are_equal(a[0], a[1])); }}},
      {"!=", {2, [](A a) { return truth(are_equal(a[0], a[1]).transform(std::logical_not{})); }}},
      {"<", {2, [](A a) { return truth(is_below(a[0], a[1], false)); }}},
      {"<=", {2, [](A a) { return truth(is_below(a[0], a[1], true)); }}},
      {">", {2, [](A a) { return truth(is_below(a[1], a[0], false)); }}},
      {">=", {2, [](A a) { return truth(is_below(a[1], a[0], true)); }}},
      {"[]", {2, [](A a) { return element_at(a[0], a[1]); }}},
      {"[:]", {3, slice_of}},
  };
  return table;
}

bool is_word(const std::string& name) {
  return std::isalpha(static_cast<unsigned char>(name[0])) != 0 || name[0] == '_';
}

Datum tensor_literal(ElementType type, const Datum& sizes, const Datum& elements) {
  Ints dims;
  for (const Datum& size : elements_of(sizes)) dims.push_back(integer_of(size));
  const List all = joined(elements_of(elements));
  if (!is_numeric(type) || element_count(dims) != std::ssize(all))
    throw Declined(text("{} numbers do not make a {} tensor of {}", all.size(), name_of(type), dims_text(dims)));
  if (is_float(type))
    return Tensor::from_doubles(type, dims, all | std::views::transform(real_of) | std::ranges::to<std::vector>());
  return Tensor::from_integers(type, dims, all | std::views::transform(integer_of) | std::ranges::to<Ints>());
}

/// A side that decides the outcome is enough, even when the other depends on the sizes.
Datum logic(const Expression& call, const Bindings& bindings) {
  const bool decisive = call.word == "or";
  try {
    if (holds(call.operands[0], bindings) == decisive) return truth(decisive);
  } catch (const Declined&) {
    if (holds(call.operands[1], bindings) != decisive) throw;
  }
  return truth(holds(call.operands[1], bindings));
}

}  // namespace

void check_call(const Expression& call) {
  if (!is_word(call.word) || call.word == "and" || call.word == "or") return;
  const auto found = builtins().find(call.word);
  if (found == builtins().end()) {
    const auto names = builtins() | std::views::keys | std::views::filter(is_word) | std::ranges::to<std::vector>();
    refuse_at(call.position, text("there is no function '{}'{}", call.word, suggestion(call.word, names)));
  }
  if (found->second.arguments != 0 && found->second.arguments != call.operands.size())
    refuse_at(call.position, text("{} takes one argument", call.word));
}

Datum evaluate(const Expression& expression, const Bindings& bindings) {
  const std::string& word = expression.word;
  if (expression.kind == Kind::Integer) return Dim(parse_integer(word).value());
  if (expression.kind == Kind::Real) return parse_real(word).value();
  if (expression.kind == Kind::String) return word;
  if (expression.kind == Kind::Name) return bindings.contains(word) ? bindings.at(word) : Datum{};
  if (word == "and" || word == "or") return logic(expression, bindings);
  List arguments;
  for (const Expression& operand : expression.operands) arguments.push_back(evaluate(operand, bindings));
  if (expression.kind == Kind::List) return joined(arguments);
  if (expression.kind == Kind::Tensor)
    return tensor_literal(element_type_named(word).value(), arguments[0], arguments[1]);
  if (expression.kind != Kind::Call) return {};
  return builtins().contains(word) ? builtins().at(word).call(arguments) : arithmetic(word, arguments[0], arguments[1]);
}

bool holds(const Expression& condition, const Bindings& bindings) {
  return integer_of(evaluate(condition, bindings)) != 0;
}

}  // namespace onnxsmith::rule_file
