#pragma once

#include "ir/model.h"
#include "rewrite/rule_file/evaluation.h"

namespace onnxsmith::rule_file {

struct Match {
  /// One for each statement of the pattern.
  std::vector<Node*> nodes;
  Bindings bindings;
};

/// How far an attempt got.
struct Miss {
  /// The pattern's nodes that were found.
  size_t matched = 0;
  /// Those, and the attributes, constants and conditions that fitted.
  size_t steps = 0;
  std::string reason;
};

/// Matches backwards from `root`, with the operands of commutative operators in either order.
std::variant<Match, Miss> match_rule(const RuleText& rule, Node& root, const Opsets& opsets);

}  // namespace onnxsmith::rule_file
