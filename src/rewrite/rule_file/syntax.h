#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "ir/attribute.h"

namespace onnxsmith::rule_file {

struct Position {
  int line = 1;
  int column = 1;
};

struct Expression {
  enum class Kind : uint8_t {
    Integer,
    Real,
    String,
    Name,
    List,
    /// A function or an operator, which `word` names.
    Call,
    /// `float[2] {1, 2}`: `word` is the type, and the operands are a list of sizes and a list of elements.
    Tensor,
    /// `...` in a shape.
    Ellipsis,
    /// An operand or a bound of a slice that is left out.
    Omitted,
  };

  Kind kind = Kind::Omitted;
  Position position;
  std::string word;
  std::vector<Expression> operands;
  /// As written, for messages.
  std::string source;
};

/// A node, in ONNX's text syntax.
struct Statement {
  struct Setting {
    std::string name;
    Attribute::Type type = Attribute::Type::Undefined;
    Expression value;
  };

  Position position;
  /// An omitted one is empty.
  std::vector<std::string> outputs;
  std::string kind;
  std::vector<Setting> attributes;
  std::vector<Expression> operands;
};

struct Parameter {
  Position position;
  std::string name;
  bool is_constant = false;
  ElementType type = ElementType::Unknown;
  /// A list.
  std::optional<Expression> shape;
};

/// `let name = value`, or without a name `where value`.
struct Clause {
  std::string name;
  Expression value;
};

struct RuleText {
  std::string name;
  Path file;
  /// Its applications are not tested, as for an operator that only the user's runtime has.
  bool is_unchecked = false;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;
  /// Every node leads to the last, which makes the outputs.
  std::vector<Statement> pattern;
  std::vector<Clause> clauses;
  std::vector<Statement> replacement;
  /// What takes the place of each output.
  std::vector<Expression> results;
};

/// Refusals give the line and the column.
std::vector<RuleText> parse_rules(const std::string& source);

/// Refuses names that nothing defines and patterns that fall apart.
void check_rule(const RuleText& rule);

[[noreturn]] void refuse_at(Position position, const std::string& cause);

}  // namespace onnxsmith::rule_file
