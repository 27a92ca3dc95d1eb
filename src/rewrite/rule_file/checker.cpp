// Finds the mistakes in a rule that need no model to show.

#include <algorithm>
#include <set>

#include "base/error.h"
#include "ops/schema.h"
#include "rewrite/rule_file/evaluation.h"

namespace onnxsmith::rule_file {
namespace {

using Kind = Expression::Kind;
using Names = std::set<std::string>;

/// A name that stands alone in a pattern, or in a list there, takes its value from the model.
void note_variables(const Expression& expression, Names& names) {
  if (expression.kind == Kind::Name && expression.word != "_") names.insert(expression.word);
  if (expression.kind != Kind::List && expression.kind != Kind::Tensor) return;
  for (const Expression& operand : expression.operands) note_variables(operand, names);
}

void check_expression(const Expression& expression, const Names& known, bool is_in_pattern = false) {
  const bool is_wildcard =
      expression.kind == Kind::Ellipsis || (expression.kind == Kind::Name && expression.word == "_");
  if (is_wildcard && !is_in_pattern) refuse_at(expression.position, text("'{}' has no value here", expression.source));
  if (expression.kind == Kind::Name && !is_wildcard && !known.contains(expression.word))
    refuse_at(expression.position, text("nothing defines '{}'{}", expression.word,
                                        suggestion(expression.word, {known.begin(), known.end()})));
  if (expression.kind == Kind::Call) check_call(expression);
  if (std::ranges::count(expression.operands, Kind::Ellipsis, &Expression::kind) > 1)
    refuse_at(expression.position, "a list has at most one '...'");
  for (const Expression& operand : expression.operands)
    check_expression(operand, known, is_in_pattern && expression.kind != Kind::Call);
}

void check_operator(const Statement& node) {
  if (!domain_of(node.kind).empty()) {
    if (domain_of(node.kind) == "onnxsmith") refuse_at(node.position, "the domain onnxsmith is reserved");
    return;
  }
  const auto known = standard_operators();
  if (!std::ranges::contains(known, node.kind) && !is_runtime_operator(node.kind))
    refuse_at(node.position, text("ONNX has no operator '{}'{}", node.kind, suggestion(node.kind, known)));
  for (const Statement::Setting& setting : node.attributes) {
    bool exists = is_runtime_operator(node.kind);
    Opsets opsets;
    for (int64_t version = oldest_understood_opset; !exists && version <= newest_opset(); ++version) {
      opsets.set("", version);
      exists = formal_attribute(node.kind, setting.name, opsets).has_value();
    }
    if (!exists) refuse_at(node.position, text("{} has no attribute '{}'", node.kind, setting.name));
  }
}

void define(const std::string& name, Position position, Names& names) {
  if (!name.empty() && !names.insert(name).second) refuse_at(position, text("'{}' is defined twice", name));
}

void check_connections(const RuleText& rule) {
  const Statement& root = rule.pattern.back();
  for (const Parameter& output : rule.outputs) {
    if (!std::ranges::contains(root.outputs, output.name))
      refuse_at(output.position, text("the output '{}' must come from the pattern's last node", output.name));
  }
  Names read;
  for (const Statement& node : rule.pattern) {
    for (const Expression& operand : node.operands) read.insert(operand.kind == Kind::Name ? operand.word : "");
  }
  read.erase("");
  for (const Statement& node : rule.pattern) {
    if (&node != &root &&
        std::ranges::none_of(node.outputs, [&](const std::string& name) { return read.contains(name); }))
      refuse_at(node.position, "this node does not lead to the pattern's last one");
  }
  for (const Parameter& input : rule.inputs) {
    if (!read.contains(input.name)) refuse_at(input.position, text("the pattern does not read '{}'", input.name));
  }
}

/// Returns the names that a match gives values to.
Names check_pattern(const RuleText& rule) {
  Names tensors;
  Names variables;
  std::vector<const Expression*> all;
  for (const Parameter& input : rule.inputs) define(input.name, input.position, tensors);
  for (const Statement& node : rule.pattern) {
    check_operator(node);
    for (const Expression& operand : node.operands) {
      if (operand.kind == Kind::Name && !operand.source.starts_with('@')) check_expression(operand, tensors, true);
      all.push_back(&operand);
    }
    for (const auto& setting : node.attributes) all.push_back(&setting.value);
    for (const std::string& output : node.outputs) define(output, node.position, tensors);
  }
  for (const auto* parameters : {&rule.inputs, &rule.outputs}) {
    for (const Parameter& parameter : *parameters) {
      if (parameter.shape) all.push_back(&*parameter.shape);
    }
  }
  for (const Expression* expression : all) note_variables(*expression, variables);
  variables.insert(tensors.begin(), tensors.end());
  for (const Expression* expression : all) check_expression(*expression, variables, true);
  return variables;
}

}  // namespace

void check_rule(const RuleText& rule) {
  if (rule.pattern.empty() || rule.outputs.empty()) refuse("the rule '{}' needs a pattern and an output", rule.name);
  Names known = check_pattern(rule);
  check_connections(rule);
  for (const auto& [name, value] : rule.clauses) {
    check_expression(value, known);
    define(name, value.position, known);
  }
  Names gone;
  for (const Statement& node : rule.pattern) gone.insert(node.outputs.begin(), node.outputs.end());
  const auto check_operand = [&](const Expression& operand, std::string_view advice) {
    if (operand.kind == Kind::Name && gone.contains(operand.word))
      refuse_at(operand.position, text("the replacement {} '{}'", advice, operand.word));
    check_expression(operand, known);
  };
  for (const Statement& node : rule.replacement) {
    check_operator(node);
    for (const Expression& operand : node.operands) check_operand(operand, "removes, and so cannot read,");
    for (const auto& setting : node.attributes) check_expression(setting.value, known);
    for (const std::string& output : node.outputs) {
      if (gone.erase(output) == 0) define(output, node.position, known);
    }
  }
  for (const Expression& result : rule.results) check_operand(result, "does not make the output");
}

}  // namespace onnxsmith::rule_file
