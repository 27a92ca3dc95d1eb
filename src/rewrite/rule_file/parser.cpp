#include <map>

#include "base/error.h"
#include "ir/graph.h"
#include "rewrite/rule_file/expression_parser.h"

namespace onnxsmith::rule_file {
namespace {

using Kind = Expression::Kind;

constexpr int64_t format_version = 1;

class RuleParser {
 public:
  explicit RuleParser(Scanner& scanner) : scanner_(scanner) {}

  RuleText parse() {
    RuleText rule{.is_unchecked = scanner_.accept("unchecked")};
    scanner_.expect("rule");
    rule.name = scanner_.name("the rule's name", "-.");
    rule.inputs = parameters();
    scanner_.expect("=>");
    rule.outputs = parameters();
    rule.pattern = block();
    while (!scanner_.accept("replace")) rule.clauses.push_back(clause());
    rule.replacement = block();
    for (const Parameter& output : rule.outputs)
      rule.results.push_back(resolved({Kind::Name, end_of_block_, output.name, {}, output.name}));
    return rule;
  }

 private:
  std::string new_name(std::string_view what) {
    const std::string_view next = scanner_.peek_name();
    if (is_keyword(next) || element_type_named(next)) scanner_.fail(what);
    return scanner_.name(what);
  }

  std::vector<Parameter> parameters() {
    std::vector<Parameter> all;
    scanner_.expect("(");
    parse_list(scanner_, ")", [&] {
      Parameter& parameter = all.emplace_back(scanner_.position());
      parameter.is_constant = scanner_.accept("const");
      if (const auto type = element_type_named(scanner_.peek_name())) {
        parameter.type = *type;
        scanner_.name("a type");
      }
      if (scanner_.sees("[")) parameter.shape = parse_arithmetic(scanner_);
      parameter.name = new_name("a tensor's name");
    });
    return all;
  }

  Clause clause() {
    if (scanner_.accept("where")) return {"", resolved(parse_expression(scanner_))};
    if (!scanner_.accept("let")) scanner_.fail("'where', 'let' or 'replace'");
    scanner_.accept("@");
    std::string name = new_name("a name");
    scanner_.expect("=");
    return {std::move(name), resolved(parse_expression(scanner_))};
  }

  std::vector<Statement> block() {
    constexpr size_t most_nodes = 200;
    std::vector<Statement> statements;
    scanner_.expect("{");
    constants_.clear();
    for (end_of_block_ = scanner_.position(); !scanner_.accept("}"); end_of_block_ = scanner_.position()) {
      Statement next = statement();
      if (statements.size() == most_nodes) refuse_at(next.position, text("a block holds at most {} nodes", most_nodes));
      next.kind == "Constant" ? remember_constant(next) : statements.push_back(std::move(next));
    }
    return statements;
  }

  Statement statement() {
    Statement node{scanner_.position()};
    if (scanner_.peek_name().empty() && !scanner_.sees(",")) scanner_.fail("a node, such as y = Relu (x), or '}'");
    do {
      node.outputs.push_back(scanner_.sees(",") ? "" : new_name("an output's name, or '}'"));
    } while (scanner_.accept(","));
    scanner_.expect("=");
    const std::string full = scanner_.name("an operator", ".");
    const size_t dot = full.rfind('.');
    node.kind = dot == std::string::npos ? full : make_kind(full.substr(0, dot), full.substr(dot + 1));
    if (!scanner_.sees("(") && !scanner_.sees("<") && dot == std::string::npos) {
      node.kind = "Identity";
      node.operands = {resolved({Kind::Name, node.position, full, {}, full})};
      return node;
    }
    attributes(node);
    scanner_.expect("(");
    parse_list(scanner_, ")", [&] {
      const Expression operand = scanner_.sees(",") ? Expression{} : resolved(parse_expression(scanner_));
      node.operands.push_back(operand.kind == Kind::String && operand.word.empty() ? Expression{} : operand);
    });
    attributes(node);
    return node;
  }

  void attributes(Statement& node) {
    using enum Attribute::Type;
    static const std::map<std::string_view, Attribute::Type> types{
        {"int", Int},       {"ints", Ints},       {"float", Float},  {"floats", Floats},
        {"string", String}, {"strings", Strings}, {"tensor", Tensor}};
    if (!scanner_.accept("<")) return;
    parse_list(scanner_, ">", [&] {
      Statement::Setting& setting = node.attributes.emplace_back(scanner_.name("an attribute's name"));
      if (scanner_.accept(":")) {
        if (!types.contains(scanner_.peek_name())) scanner_.fail("int, ints, float, floats, string, strings or tensor");
        setting.type = types.at(scanner_.name("a type"));
      }
      scanner_.expect("=");
      setting.value = resolved(parse_arithmetic(scanner_));
    });
  }

  /// A Constant node stands for its value, whether the model has a node or an initializer there.
  void remember_constant(const Statement& node) {
    if (node.attributes.size() != 1 || node.outputs.size() != 1 || !node.attributes[0].name.starts_with("value"))
      refuse_at(node.position, "a Constant has one output and one value");
    constants_[node.outputs[0]] = node.attributes[0].value;
  }

  Expression resolved(Expression expression) const {
    if (expression.kind == Kind::Name && constants_.contains(expression.word)) return constants_.at(expression.word);
    return expression;
  }

  Scanner& scanner_;
  std::map<std::string, Expression> constants_;
  Position end_of_block_;
};

void parse_header(Scanner& scanner) {
  if (!scanner.accept("<")) return;
  scanner.expect("version");
  scanner.expect(":");
  const Position position = scanner.position();
  if (const std::string version = scanner.number(); parse_integer(version) != format_version)
    refuse_at(position, text("its version is '{}', and this onnxsmith reads version {}", version, format_version));
  scanner.expect(">");
}

}  // namespace

std::vector<RuleText> parse_rules(const std::string& source) {
  Scanner scanner(source);
  parse_header(scanner);
  std::vector<RuleText> rules;
  do {
    check_rule(rules.emplace_back(RuleParser(scanner).parse()));
  } while (!scanner.at_end());
  return rules;
}

}  // namespace onnxsmith::rule_file
