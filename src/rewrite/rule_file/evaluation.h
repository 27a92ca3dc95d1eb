#pragma once

#include <map>
#include <variant>

#include "ir/graph.h"
#include "rewrite/rule_file/syntax.h"

namespace onnxsmith::rule_file {

struct Datum;
using List = std::vector<Datum>;

/// What an expression gives: nothing (for an absent attribute), an integer or a truth value, a real number, a string,
/// a list, a tensor of the model, or a tensor of its own.
struct Datum : std::variant<std::monostate, Dim, double, std::string, List, Value*, Tensor> {
  using variant::variant;

  template <class T>
  const T* as() const {
    return std::get_if<T>(this);
  }
};

using Bindings = std::map<std::string, Datum>;

/// Ends one attempt to apply a rule, and says why.
class Declined : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Declines what has no value, or none that holds for all sizes.
Datum evaluate(const Expression& expression, const Bindings& bindings);
bool holds(const Expression& condition, const Bindings& bindings);

/// Refuses an unknown function, or a wrong number of arguments.
void check_call(const Expression& call);

/// The numbers in a tensor; any other Datum as it is.
Datum contents_of(const Datum& datum);
/// A single element counts as a list of one.
List elements_of(const Datum& datum);
double real_of(const Datum& datum);
int64_t integer_of(const Datum& datum);
Datum list_of(const Dims& dims);

/// Empty when it depends on the sizes. Reals may differ by the rounding of the tensor that they are from.
std::optional<bool> are_equal(const Datum& a, const Datum& b);

std::string to_string(const Datum& datum);

}  // namespace onnxsmith::rule_file
