#include "rewrite/rule_file/scanner.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"

namespace onnxsmith::rule_file {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xc0U) == 0x80; }

}  // namespace

void refuse_at(Position position, const std::string& cause) {
  refuse("line {}, column {}: {}", position.line, position.column, cause);
}

Scanner::Scanner(std::string_view source) : rest_(source) {
  if (source.starts_with("\xFF\xFE") || source.starts_with("\xFE\xFF")) refuse("it is in UTF-16; save it as UTF-8");
  if (source.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
  take(0);
}

void Scanner::advance(size_t length) {
  for (size_t i = 0; i < length; ++i) {
    const bool ends_line = rest_[i] == '\n' || (rest_[i] == '\r' && !rest_.substr(i).starts_with("\r\n"));
    if (!continues_character(rest_[i])) ++position_.column;
    if (ends_line) position_ = {position_.line + 1, 1};
  }
  rest_.remove_prefix(length);
}

std::string Scanner::take(size_t length) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  std::string taken(rest_.substr(0, length));
  advance(length);
  end_of_last_ = rest_.data();
  while (true) {
    advance(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (rest_.starts_with(no_break_space)) {
      advance(no_break_space.size());
    } else if (rest_.starts_with('#')) {
      advance(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    } else {
      return taken;
    }
  }
}

bool Scanner::sees(std::string_view token) const {
  return is_letter(token[0]) ? peek_name() == token : rest_.starts_with(token);
}

bool Scanner::accept(std::string_view token) { return sees(token) && !take(token.size()).empty(); }

void Scanner::expect(std::string_view token) {
  if (!accept(token)) fail(text("'{}'", token));
}

std::string_view Scanner::peek_name(std::string_view also) const {
  if (rest_.empty() || !is_letter(rest_[0])) return {};
  const auto belongs = [&](char c) { return is_letter(c) || is_digit(c) || also.contains(c); };
  return {rest_.begin(), std::ranges::find_if_not(rest_, belongs)};
}

std::string Scanner::name(std::string_view what, std::string_view also) {
  if (peek_name().empty()) fail(what);
  return take(peek_name(also).size());
}

std::string Scanner::number() {
  const auto at = [&](size_t i) { return i < rest_.size() ? rest_[i] : '\0'; };
  if (!is_digit(at(0)) && (at(0) != '.' || !is_digit(at(1)))) return "";
  size_t length = 0;
  while (is_digit(at(length)) || at(length) == '.' || at(length) == 'e' || at(length) == 'E') {
    const bool has_sign = is_letter(at(length)) && (at(length + 1) == '-' || at(length + 1) == '+');
    length += has_sign ? 2 : 1;
  }
  return take(length);
}

std::string Scanner::quoted() {
  const size_t end = rest_.find_first_of(std::string{rest_[0], '\n'}, 1);
  if (end == std::string_view::npos || rest_[end] == '\n') refuse_at(position_, "this string has no closing quote");
  return take(end + 1).substr(1, end - 1);
}

void Scanner::fail(std::string_view wanted) const {
  if (rest_.starts_with("//") || rest_.starts_with("/*")) refuse_at(position_, "a comment starts with #");
  size_t length = std::max<size_t>(peek_name().size(), 1);
  while (length < rest_.size() && continues_character(rest_[length])) ++length;
  refuse_at(position_, text("expected {}, but found {}", wanted,
                            at_end() ? "the end of the file" : text("'{}'", rest_.substr(0, length))));
}

}  // namespace onnxsmith::rule_file
