#include "rewrite/rule_file/matcher.h"

#include <algorithm>
#include <array>
#include <set>

#include "analysis/views.h"
#include "base/error.h"
#include "ops/operands.h"
#include "ops/schema.h"

namespace onnxsmith::rule_file {
namespace {

using Kind = Expression::Kind;

bool is_commutative(const Node& node) {
  constexpr std::array kinds{"Add", "Mul", "And",  "Or",         "Xor",       "Equal",     "Max",
                             "Min", "Sum", "Mean", "BitwiseAnd", "BitwiseOr", "BitwiseXor"};
  return node.inputs().size() == 2 && node.input(0) != node.input(1) && std::ranges::contains(kinds, node.kind());
}

Datum datum_of(const Attribute& attribute) {
  using enum Attribute::Type;
  if (attribute.type == Tensor && !attribute.tensors.empty()) return attribute.tensors[0].tensor;
  List all;
  for (const int64_t each : attribute.ints) all.emplace_back(Dim(each));
  for (const float each : attribute.floats) all.emplace_back(double{each});
  for (const std::string& each : attribute.strings) all.emplace_back(each);
  if (attribute.type == Int || attribute.type == Float || attribute.type == String)
    return all.empty() ? Datum{} : all[0];
  if (attribute.type == Ints || attribute.type == Floats || attribute.type == Strings) return all;
  throw Declined(text("rules cannot read the attribute {}", attribute.name));
}

Datum default_of(const Node& node, const std::string& name, const Opsets& opsets) {
  if (node.is("Transpose") && name == "perm" && node.input(0)->rank() >= 0) {
    Dims reversed;
    for (int64_t axis = node.input(0)->rank(); axis-- > 0;) reversed.emplace_back(axis);
    return list_of(reversed);
  }
  const bool has_kernel = node.kind().starts_with("Conv") || node.kind().ends_with("Pool");
  if (const int64_t axes = has_kernel && node.input(0) ? node.input(0)->rank() - 2 : 0; axes > 0) {
    if (name == "strides" || name == "dilations") return list_of(Dims(axes, 1));
    if (name == "pads" || name == "output_padding") return list_of(Dims(name == "pads" ? 2 * axes : axes, 0));
    if (name == "kernel_shape" && node.input(1) && node.input(1)->rank() == axes + 2)
      return list_of({node.input(1)->facts.shape->begin() + 2, node.input(1)->facts.shape->end()});
  }
  const auto formal = formal_attribute(node.kind(), name, opsets);
  const bool has_default = formal && formal->ints.size() + formal->floats.size() + formal->strings.size() > 0;
  return has_default ? datum_of(*formal) : Datum{};
}

/// Whether two values of an attribute differ only in counting axes from the other end.
bool are_same_axes(const Node& node, const std::string& name, const Datum& a, const Datum& b) {
  const Value* counted = node.is("Unsqueeze") ? node.output() : node.input(0);
  if ((name != "axis" && name != "axes") || !counted || counted->rank() < 1 || a.as<std::monostate>() ||
      b.as<std::monostate>())
    return false;
  const auto from_front = [&](const Datum& axis) {
    return integer_of(axis) + (integer_of(axis) < 0 ? counted->rank() : 0);
  };
  return std::ranges::equal(elements_of(a), elements_of(b), {}, from_front, from_front);
}

void collect_names(const Expression& expression, std::set<std::string>& names) {
  if (expression.kind == Kind::Name) names.insert(expression.word);
  for (const Expression& operand : expression.operands) collect_names(operand, names);
}

/// One way of matching, with a fixed order of operands for each commutative node that it meets.
class Attempt {
 public:
  Attempt(const RuleText& rule, const Opsets& opsets, std::vector<bool>& swaps)
      : rule_(rule), opsets_(opsets), swaps_(swaps), match_{std::vector<Node*>(rule.pattern.size())} {}

  std::variant<Match, Miss> run(Node& root) {
    try {
      match_node(rule_.pattern.size() - 1, root);
      finish();
      return std::move(match_);
    } catch (const Declined& declined) {
      // Choices that were never reached need not be tried.
      swaps_.resize(choices_);
      return Miss{match_.nodes.size() - std::ranges::count(match_.nodes, nullptr), steps_,
                  text("line {}: {}", line_, declined.what())};
    }
  }

 private:
  /// A comparison that has to wait until all names have values.
  struct Pending {
    const Expression* wanted;
    Datum found;
    std::string subject;
  };

  void compare(const Expression& wanted, const Datum& found, const std::string& subject) {
    const Datum value = evaluate(wanted, match_.bindings);
    const auto equal = are_equal(value, found);
    if (equal != true)
      throw Declined(text("{} is {}, {} {}", subject, to_string(contents_of(found)), equal ? "not" : "not provably",
                          to_string(contents_of(value))));
    ++steps_;
  }

  void unify_list(const Expression& wanted, const Datum& found, const std::string& subject) {
    const auto& items = wanted.operands;
    const List elements = elements_of(found);
    const auto gap = static_cast<size_t>(std::ranges::find(items, Kind::Ellipsis, &Expression::kind) - items.begin());
    if (gap == items.size() ? elements.size() != items.size() : elements.size() + 1 < items.size())
      throw Declined(text("{} is {}, not {}", subject, to_string(contents_of(found)), wanted.source));
    for (size_t i = 0; i < items.size(); ++i) {
      if (i != gap)
        unify(items[i], elements[i < gap ? i : elements.size() - (items.size() - i)],
              text("element {} of {}", i, subject));
    }
  }

  void unify(const Expression& wanted, const Datum& found, const std::string& subject) {
    std::set<std::string> names;
    collect_names(wanted, names);
    const bool is_open =
        std::ranges::any_of(names, [&](const std::string& name) { return !match_.bindings.contains(name); });
    const bool has_gap = std::ranges::contains(wanted.operands, Kind::Ellipsis, &Expression::kind);
    if (wanted.kind == Kind::Name && is_open) {
      if (wanted.word != "_") match_.bindings[wanted.word] = found;
    } else if (wanted.kind == Kind::List && (is_open || has_gap)) {
      unify_list(wanted, found, subject);
    } else if (wanted.kind == Kind::Tensor && is_open) {
      unify_list(wanted.operands[1], found, subject);
    } else if (is_open) {
      pending_.push_back({&wanted, found, subject});
    } else {
      compare(wanted, found, subject);
    }
  }

  void bind_tensor(const std::string& name, Value* value) {
    const auto [entry, is_new] = match_.bindings.emplace(name, value);
    const Value* known = entry->second.as<Value*>() ? *entry->second.as<Value*>() : nullptr;
    if (known != value &&
        !(known && known->constant() && value->constant() && *known->constant() == *value->constant()))
      throw Declined(text("{} would be both {} and {}", name, to_string(entry->second), to_string(value)));
    for (const auto* parameters : {&rule_.inputs, &rule_.outputs}) {
      const auto parameter = std::ranges::find(*parameters, name, &Parameter::name);
      if (is_new && parameter != parameters->end()) check_parameter(*parameter, value);
    }
    ++steps_;
  }

  void check_parameter(const Parameter& parameter, Value* value) {
    if (parameter.is_constant && !value->constant())
      throw Declined(text("{} would be {}, which is not a constant", parameter.name, to_string(value)));
    if (is_known(parameter.type) && parameter.type != value->type())
      throw Declined(text("{} holds {}, not {}", parameter.name, name_of(value->type()), name_of(parameter.type)));
    if (parameter.shape && !value->facts.shape) throw Declined(text("the shape of {} is not known", parameter.name));
    if (parameter.shape) unify(*parameter.shape, list_of(*value->facts.shape), "the shape of " + parameter.name);
  }

  void match_operand(const Expression& operand, Value* value, const std::string& subject) {
    if (operand.kind == Kind::Omitted || !value) {
      if (value || operand.kind != Kind::Omitted) throw Declined(subject + (value ? " is given" : " is left out"));
      return;
    }
    const std::string name = operand.kind == Kind::Name ? operand.word : "";
    for (size_t i = 0; i < rule_.pattern.size() && !name.empty(); ++i) {
      const Statement& statement = rule_.pattern[i];
      if (!std::ranges::contains(statement.outputs, name)) continue;
      line_ = statement.position.line;
      Node* producer = value->producer();
      if (!producer || !producer->is(statement.kind) || &producer->graph() != &match_.nodes.back()->graph())
        throw Declined(
            text("expected {} as {}, but found {}", op_type_of(statement.kind), subject,
                 producer ? "the " + producer->describe() : (value->is_input() ? "an input" : "a constant")));
      if (match_.nodes[i] == nullptr) match_node(i, *producer);
      return bind_tensor(name, value);
    }
    if (std::ranges::contains(rule_.inputs, name, &Parameter::name)) return bind_tensor(name, value);
    if (name != "_" && !value->constant()) contents_of(value);
    unify(operand, value, subject);
  }

  void match_attributes(const Statement& statement, const Node& node) {
    const auto subject = [&](const std::string& name) { return text("{} of the {}", name, node.describe()); };
    for (const auto& [name, type, wanted] : statement.attributes) {
      const Datum found = node.attribute(name) ? datum_of(*node.attribute(name)) : default_of(node, name, opsets_);
      std::set<std::string> names;
      collect_names(wanted, names);
      if (!names.empty() || !are_same_axes(node, name, evaluate(wanted, {}), found))
        unify(wanted, found, subject(name));
    }
    for (const Attribute& attribute : node.attributes) {
      if (std::ranges::contains(statement.attributes, attribute.name, &Statement::Setting::name)) continue;
      const Datum value = datum_of(attribute);
      const Datum usual = default_of(node, attribute.name, opsets_);
      if (are_equal(value, usual) != true && !are_same_axes(node, attribute.name, value, usual))
        throw Declined(
            text("{} is {}, and the pattern does not mention it", subject(attribute.name), to_string(value)));
    }
  }

  bool takes_swapped(const Node& node) {
    if (!is_commutative(node)) return false;
    if (choices_ == swaps_.size()) swaps_.push_back(false);
    return swaps_[choices_++];
  }

  void match_node(size_t index, Node& node) {
    const Statement& statement = rule_.pattern[index];
    line_ = statement.position.line;
    match_.nodes[index] = &node;
    ++steps_;
    match_attributes(statement, node);
    for (size_t i = 0; i < statement.outputs.size(); ++i) {
      if (statement.outputs[i].empty()) continue;
      if (!node.output(i)) throw Declined(text("the {} has no output {}", node.describe(), i));
      bind_tensor(statement.outputs[i], node.output(i));
    }
    const bool is_swapped = takes_swapped(node);
    const Expression omitted;
    for (size_t i = 0; i < std::max(statement.operands.size(), node.inputs().size()); ++i) {
      const size_t slot = is_swapped && i < 2 ? 1 - i : i;
      line_ = statement.position.line;
      match_operand(i < statement.operands.size() ? statement.operands[i] : omitted, node.input(slot),
                    text("input {} of the {}", slot, node.describe()));
    }
  }

  void check_clause(const Clause& clause) {
    line_ = clause.value.position.line;
    if (!clause.name.empty()) {
      match_.bindings[clause.name] = evaluate(clause.value, match_.bindings);
      return;
    }
    std::string failure = "does not hold";
    try {
      if (holds(clause.value, match_.bindings)) return;
    } catch (const Declined& declined) {
      failure = text("cannot be decided, as {}", declined.what());
    }
    std::set<std::string> names;
    collect_names(clause.value, names);
    std::vector<std::string> values;
    for (const std::string& name : names) {
      const Datum& datum = match_.bindings[name];
      const bool is_number = datum.as<Value*>() && constant_scalar(*datum.as<Value*>());
      values.push_back(text("{} = {}", name, to_string(is_number ? contents_of(datum) : datum)));
    }
    throw Declined(text("{} {} ({})", clause.value.source, failure, join(values, ", ")));
  }

  /// Replacing would leave these nodes standing beside their replacement.
  void check_other_readers() {
    for (size_t i = 0; i < match_.nodes.size(); ++i) {
      line_ = rule_.pattern[i].position.line;
      for (Value* output : match_.nodes[i]->outputs()) {
        const auto is_it = [&](const Parameter& each) { return *match_.bindings[each.name].as<Value*>() == output; };
        if (!output || std::ranges::any_of(rule_.outputs, is_it)) continue;
        for (const Use use : output->uses()) {
          if (std::ranges::contains(match_.nodes, use.node) || only_measures(*use.node)) continue;
          throw Declined(output->is_output() ? text("{} is an output too", to_string(output))
                                             : text("the {} reads {} too", use.node->describe(), to_string(output)));
        }
      }
    }
  }

  void finish() {
    for (const auto& [wanted, found, subject] : pending_) {
      line_ = wanted->position.line;
      compare(*wanted, found, subject);
    }
    for (const Clause& clause : rule_.clauses) {
      check_clause(clause);
      ++steps_;
    }
    check_other_readers();
  }

  const RuleText& rule_;
  const Opsets& opsets_;
  std::vector<bool>& swaps_;
  Match match_;
  std::vector<Pending> pending_;
  size_t choices_ = 0;
  size_t steps_ = 0;
  int line_ = 0;
};

}  // namespace

std::variant<Match, Miss> match_rule(const RuleText& rule, Node& root, const Opsets& opsets) {
  constexpr int most_attempts = 4096;
  Miss best;
  std::vector<bool> swaps;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    auto outcome = Attempt(rule, opsets, swaps).run(root);
    if (std::holds_alternative<Match>(outcome)) return outcome;
    if (auto& miss = std::get<Miss>(outcome); miss.steps > best.steps) best = std::move(miss);
    while (!swaps.empty() && swaps.back()) swaps.pop_back();
    if (swaps.empty()) break;
    swaps.back() = true;
  }
  return best;
}

}  // namespace onnxsmith::rule_file
