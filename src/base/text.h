#pragma once

#include <cstdint>
#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace onnxsmith {

std::string format_erased(std::string_view pattern, std::format_args args);

/// std::format with its machinery compiled once rather than in every file.
template <class... Args>
std::string text(std::format_string<const Args&...> pattern, const Args&... args) {
  return format_erased(pattern.get(), std::make_format_args(args...));
}

std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::vector<std::string> split(std::string_view whole, std::string_view separators);
/// The entries of a flag that may be repeated, and may have several with commas between.
std::vector<std::string> comma_separated(const std::vector<std::string>& lists);
std::string in_lower_case(std::string word);
std::string_view trim(std::string_view padded);
std::optional<int64_t> parse_integer(std::string_view digits);
std::optional<double> parse_real(std::string_view digits);

/// "1.5 GB", in powers of 1000.
std::string human_quantity(double amount, std::string_view unit);
/// "12,345".
std::string human_count(int64_t count);
/// "2 Mod, 1 Sign" for a list with those words.
std::string tally(const std::vector<std::string>& words);
/// Replaces control codes, which a model's names may hold, so that printing is safe.
std::string printable(std::string_view untrusted);
/// The same, and unable to start a line of its own.
std::string printable_line(std::string_view untrusted);
/// "; did you mean 'x'?" or "; choose from a, b", to end a message about an unknown name.
std::string suggestion(std::string_view typed, const std::vector<std::string>& known);

}  // namespace onnxsmith
