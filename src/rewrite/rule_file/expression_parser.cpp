#include "rewrite/rule_file/expression_parser.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace onnxsmith::rule_file {
namespace {

using enum Expression::Kind;

/// From the loosest binding to the tightest. A sign comes before those that it starts with.
const std::array<std::vector<std::string_view>, 6> levels{
    {{"or"}, {"and"}, {}, {"==", "!=", "<=", ">=", "<", ">"}, {"+", "-"}, {"*", "//", "/", "%"}}};
constexpr size_t negation_level = 2;
constexpr size_t comparison_level = 3;

class ExpressionParser {
 public:
  explicit ExpressionParser(Scanner& scanner) : scanner_(scanner) {}

  Expression binary(size_t level) {
    if (level == levels.size()) return unary();
    const Start start = here();
    if (level == negation_level && scanner_.accept("not")) return finish(start, Call, "not", {binary(level)});
    Expression left = binary(level + 1);
    for (int count = 0;; ++count) {
      const auto sign = std::ranges::find_if(levels[level], [&](std::string_view each) { return scanner_.sees(each); });
      if (sign == levels[level].end()) return left;
      if (level == comparison_level && count > 0) refuse_at(scanner_.position(), "join comparisons with 'and'");
      scanner_.expect(*sign);
      left = finish(start, Call, std::string(*sign), {std::move(left), binary(level + 1)});
    }
  }

 private:
  struct Start {
    Position position;
    const char* mark;
  };

  Start here() {
    // Bounds the depth of recursion, here and in evaluating.
    constexpr int most_steps = 6000;
    if (++steps_ > most_steps) refuse_at(scanner_.position(), "this expression is too long");
    return {scanner_.position(), scanner_.mark()};
  }

  Expression finish(Start start, Expression::Kind kind, std::string word, std::vector<Expression> operands = {}) const {
    return {kind, start.position, std::move(word), std::move(operands), scanner_.since(start.mark)};
  }

  std::vector<Expression> items(std::string_view close) {
    std::vector<Expression> all;
    parse_list(scanner_, close, [&] { all.push_back(binary(0)); });
    return all;
  }

  Expression unary() {
    const Start start = here();
    if (scanner_.accept("-")) return finish(start, Call, "-", {{Integer, start.position, "0"}, unary()});
    Expression value = primary();
    while (scanner_.accept("[")) {
      std::vector<Expression> operands{std::move(value), scanner_.sees(":") ? Expression{} : binary(0)};
      if (scanner_.accept(":")) operands.push_back(scanner_.sees("]") ? Expression{} : binary(0));
      scanner_.expect("]");
      const char* operation = operands.size() == 2 ? "[]" : "[:]";
      value = finish(start, Call, operation, std::move(operands));
    }
    return value;
  }

  Expression primary() {
    const Start start = here();
    if (const std::string digits = scanner_.number(); !digits.empty()) {
      if (!parse_real(digits)) refuse_at(start.position, text("'{}' is not a number", digits));
      return finish(start, parse_integer(digits) ? Integer : Real, digits);
    }
    if (scanner_.sees("\"") || scanner_.sees("'")) return finish(start, String, scanner_.quoted());
    if (scanner_.accept("...")) return finish(start, Ellipsis, "");
    if (scanner_.accept("?")) return finish(start, Name, "_");
    if (scanner_.accept("[")) return finish(start, List, "", items("]"));
    if (scanner_.accept("(")) {
      Expression inner = binary(0);
      scanner_.expect(")");
      return inner;
    }
    if (scanner_.accept("@")) return finish(start, Name, scanner_.name("a name after '@'"));
    if (is_keyword(scanner_.peek_name())) scanner_.fail("a value");
    const std::string word = scanner_.name("a value");
    if (element_type_named(word)) return tensor(start, word);
    return scanner_.accept("(") ? finish(start, Call, word, items(")")) : finish(start, Name, word);
  }

  Expression tensor(Start start, const std::string& type) {
    Expression sizes = finish(start, List, "", scanner_.accept("[") ? items("]") : std::vector<Expression>{});
    scanner_.expect("{");
    return finish(start, Tensor, type, {std::move(sizes), finish(start, List, "", items("}"))});
  }

  Scanner& scanner_;
  int steps_ = 0;
};

}  // namespace

Expression parse_expression(Scanner& scanner) { return ExpressionParser(scanner).binary(0); }
Expression parse_arithmetic(Scanner& scanner) { return ExpressionParser(scanner).binary(comparison_level + 1); }

void parse_list(Scanner& scanner, std::string_view close, const std::function<void()>& item) {
  while (!scanner.accept(close)) {
    item();
    if (!scanner.accept(",") && !scanner.sees(close)) scanner.fail(text("',' or '{}'", close));
  }
}

bool is_keyword(std::string_view word) {
  constexpr std::array keywords{"rule", "where", "let", "replace", "unchecked", "const", "and", "or", "not"};
  return std::ranges::contains(keywords, word);
}

}  // namespace onnxsmith::rule_file
