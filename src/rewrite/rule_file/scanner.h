#pragma once

#include "rewrite/rule_file/syntax.h"

namespace onnxsmith::rule_file {

/// Reads the words and signs of a rule file, and steps over blanks and # comments.
class Scanner {
 public:
  explicit Scanner(std::string_view source);

  bool at_end() const { return rest_.empty(); }
  Position position() const { return position_; }

  /// Whether this sign or whole word comes next.
  bool sees(std::string_view token) const;
  bool accept(std::string_view token);
  void expect(std::string_view token);

  /// The name that comes next, or nothing. `also` are further characters that it may hold.
  std::string_view peek_name(std::string_view also = "") const;
  std::string name(std::string_view what, std::string_view also = "");
  /// Empty when no number comes next.
  std::string number();
  /// What is between the quotes.
  std::string quoted();

  /// To cut out what has been read in between.
  const char* mark() const { return rest_.data(); }
  std::string since(const char* start) const { return {start, std::max(start, end_of_last_)}; }

  /// Says that `wanted` should have come here.
  [[noreturn]] void fail(std::string_view wanted) const;

 private:
  std::string take(size_t length);
  void advance(size_t length);

  std::string_view rest_;
  const char* end_of_last_ = nullptr;
  Position position_;
};

}  // namespace onnxsmith::rule_file
