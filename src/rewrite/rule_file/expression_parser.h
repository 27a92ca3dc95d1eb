#pragma once

#include <functional>

#include "rewrite/rule_file/scanner.h"

namespace onnxsmith::rule_file {

Expression parse_expression(Scanner& scanner);

/// Stops at a comparison, since `>` also closes a list of attributes.
Expression parse_arithmetic(Scanner& scanner);

/// Calls `item` for each entry of a list with commas, and takes the sign that closes it.
void parse_list(Scanner& scanner, std::string_view close, const std::function<void()>& item);

bool is_keyword(std::string_view word);

}  // namespace onnxsmith::rule_file
