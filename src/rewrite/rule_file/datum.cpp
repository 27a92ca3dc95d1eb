#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "rewrite/rule_file/evaluation.h"

namespace onnxsmith::rule_file {
namespace {

double precision_of(const Datum& datum) {
  const Value* const* value = datum.as<Value*>();
  if (value && (*value)->type() == ElementType::Bfloat16) return 8e-3;
  return value && (*value)->type() == ElementType::Float16 ? 1e-3 : 1e-5;
}

std::optional<bool> are_equal(const Datum& a, const Datum& b, double precision) {
  if (a.as<List>() || b.as<List>()) {
    const List left = elements_of(a);
    const List right = elements_of(b);
    std::optional<bool> all = left.size() == right.size();
    for (size_t i = 0; all != false && i < left.size(); ++i) {
      if (const auto each = are_equal(left[i], right[i], precision); each != true) all = each;
    }
    return all;
  }
  if (a.as<Dim>() && b.as<Dim>()) return is_equal(*a.as<Dim>(), *b.as<Dim>());
  if (a.as<std::string>() && b.as<std::string>()) return *a.as<std::string>() == *b.as<std::string>();
  if ((a.as<std::string>() && b.as<Dim>()) || (a.as<Dim>() && b.as<std::string>()))
    return integer_of(a) == integer_of(b);
  const auto is_number = [](const Datum& datum) { return datum.as<Dim>() || datum.as<double>(); };
  if (!is_number(a) || !is_number(b)) return a.index() == b.index();
  return real_of(a) == real_of(b) || std::abs(real_of(a) - real_of(b)) < precision * std::abs(real_of(a));
}

}  // namespace

Datum list_of(const Dims& dims) { return List(dims.begin(), dims.end()); }

Datum contents_of(const Datum& datum) {
  constexpr int64_t most_read = 1 << 16;
  const Value* value = datum.as<Value*>() ? *datum.as<Value*>() : nullptr;
  const Tensor* tensor = value ? value->constant() : datum.as<Tensor>();
  if (!value && !tensor) return datum;
  List elements;
  const int64_t rank = tensor ? tensor->rank() : value->rank();
  if (tensor && is_numeric(tensor->type()) && tensor->count() <= (rank > 1 ? 1 : most_read)) {
    if (is_float(tensor->type())) std::ranges::copy(tensor->doubles(), std::back_inserter(elements));
    for (const int64_t each : is_float(tensor->type()) ? Ints{} : tensor->integers()) elements.emplace_back(Dim(each));
  } else if (!tensor && value->facts.contents && rank <= 1) {
    elements = elements_of(list_of(*value->facts.contents));
  } else {
    throw Declined(text("{} is not {}", to_string(datum), tensor ? "a scalar or a short vector" : "a constant"));
  }
  return rank == 0 ? elements.at(0) : elements;
}

List elements_of(const Datum& datum) {
  const Datum contents = contents_of(datum);
  return contents.as<List>() ? *contents.as<List>() : List{contents};
}

double real_of(const Datum& datum) {
  const List elements = elements_of(datum);
  if (elements.size() == 1 && elements[0].as<double>()) return *elements[0].as<double>();
  return static_cast<double>(integer_of(datum));
}

int64_t integer_of(const Datum& datum) {
  constexpr double largest_exact = 0x1p53;
  // As in Cast <to = "float16">.
  if (const auto type = datum.as<std::string>() ? element_type_named(*datum.as<std::string>()) : std::nullopt)
    return static_cast<int64_t>(*type);
  const List elements = elements_of(datum);
  const Dim* dim = elements.size() == 1 ? elements[0].as<Dim>() : nullptr;
  const double* real = elements.size() == 1 ? elements[0].as<double>() : nullptr;
  if (real && std::abs(*real) < largest_exact && *real == std::round(*real)) return static_cast<int64_t>(*real);
  if (dim && dim->is_constant()) return *dim->constant();
  throw Declined(
      text("{} is not {}", to_string(datum), dim ? "known before the model runs" : (real ? "an integer" : "a number")));
}

std::optional<bool> are_equal(const Datum& a, const Datum& b) {
  if (a.as<Value*>() && b.as<Value*>()) {
    const Value* left = *a.as<Value*>();
    const Value* right = *b.as<Value*>();
    if (left == right || (left->constant() && right->constant() && *left->constant() == *right->constant()))
      return true;
  }
  return are_equal(contents_of(a), contents_of(b), std::max(precision_of(a), precision_of(b)));
}

std::string to_string(const Datum& datum) {
  constexpr size_t most_listed = 12;
  if (const auto* dim = datum.as<Dim>()) return dim->to_string();
  if (const auto* real = datum.as<double>()) return text("{:.7g}", *real);
  if (const auto* string = datum.as<std::string>()) return text("\"{}\"", *string);
  if (const auto* value = datum.as<Value*>()) return (*value)->name.empty() ? "a tensor" : text("'{}'", (*value)->name);
  if (datum.as<Tensor>()) return "a tensor";
  if (!datum.as<List>()) return "absent";
  std::vector<std::string> parts;
  for (const Datum& each : *datum.as<List>()) {
    if (parts.size() <= most_listed) parts.push_back(parts.size() == most_listed ? "..." : to_string(each));
  }
  return text("[{}]", join(parts, ", "));
}

}  // namespace onnxsmith::rule_file
