#include "base/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <map>
#include <numeric>

namespace onnxsmith {
namespace {

/// The bytes of the first character; 0 for a control code, or for what is not UTF-8.
size_t printable_length(std::string_view bytes) {
  const auto byte = [&](size_t i) -> unsigned { return i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0; };
  if (byte(0) < 0x80) return (byte(0) >= 0x20 && byte(0) != 0x7f) || byte(0) == '\n' ? 1 : 0;
  const auto length = static_cast<size_t>(std::countl_one(static_cast<unsigned char>(bytes[0])));
  if (length < 2 || length > 4) return 0;
  unsigned code = byte(0) & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0U) != 0x80) return 0;
    code = code << 6U | (byte(i) & 0x3fU);
  }
  const bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  if (reorders_text) return 0;
  constexpr std::array<unsigned, 3> lowest{0xa0, 0x800, 0x10000};
  return code < lowest[length - 2] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : length;
}

int lowered(char letter) { return std::tolower(static_cast<unsigned char>(letter)); }

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, size_t{0});
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best =
          std::min({row[j] + 1, row[j - 1] + 1, diagonal + (lowered(letter) == lowered(b[j - 1]) ? 0 : 1)});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

}  // namespace

std::string format_erased(std::string_view pattern, std::format_args args) { return std::vformat(pattern, args); }

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string whole;
  for (size_t i = 0; i < parts.size(); ++i) whole.append(i == 0 ? "" : separator).append(parts[i]);
  return whole;
}

std::vector<std::string> split(std::string_view whole, std::string_view separators) {
  std::vector<std::string> parts;
  while (true) {
    const size_t end = whole.find_first_of(separators);
    parts.emplace_back(whole.substr(0, end));
    if (end == std::string_view::npos) return parts;
    whole.remove_prefix(end + 1);
  }
}

std::string_view trim(std::string_view padded) {
  constexpr std::string_view blanks = " \t\r\n";
  const size_t first = padded.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return padded.substr(first, padded.find_last_not_of(blanks) - first + 1);
}

template <class Number>
static std::optional<Number> parse_number(std::string_view digits) {
  Number number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc{} && end == digits.end() ? std::optional(number) : std::nullopt;
}

std::optional<int64_t> parse_integer(std::string_view digits) { return parse_number<int64_t>(trim(digits)); }
std::optional<double> parse_real(std::string_view digits) { return parse_number<double>(trim(digits)); }

std::string human_quantity(double amount, std::string_view unit) {
  constexpr std::array prefixes{"", "k", "M", "G", "T", "P"};
  size_t step = 0;
  for (; amount >= 999.5 && step + 1 < prefixes.size(); ++step) amount /= 1000;
  return text("{:.{}f} {}{}", amount, step == 0 || amount >= 100 ? 0 : 1, prefixes[step], unit);
}

std::string tally(const std::vector<std::string>& words) {
  std::map<std::string, int> counts;
  for (const std::string& word : words) ++counts[word];
  std::vector<std::string> parts;
  for (const auto& [word, count] : counts) parts.push_back(text("{} {}", count, word));
  return join(parts, ", ");
}

std::string human_count(int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > (count < 0 ? 1 : 0); at -= 3) digits.insert(at, ",");
  return digits;
}

std::string printable(std::string_view untrusted) {
  std::string safe;
  for (size_t length = 0; !untrusted.empty(); untrusted.remove_prefix(std::max<size_t>(length, 1))) {
    length = printable_length(untrusted);
    safe += length == 0 ? "?" : untrusted.substr(0, length);
  }
  return safe;
}

std::string printable_line(std::string_view untrusted) {
  std::string safe = printable(untrusted);
  std::ranges::replace(safe, '\n', ' ');
  return safe;
}

std::string in_lower_case(std::string word) {
  std::ranges::transform(word, word.begin(), lowered);
  return word;
}

std::vector<std::string> comma_separated(const std::vector<std::string>& lists) {
  return lists.empty() ? lists : split(join(lists, ","), ",");
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& known) {
  constexpr size_t most_listed = 12;
  if (known.empty()) return "";
  constexpr size_t most_suggested = 3;
  std::vector<std::pair<size_t, std::string_view>> ranked;
  // A name that holds all that was typed is nearer than its length says.
  for (const std::string& name : known) {
    const size_t distance = edit_distance(typed, name);
    ranked.emplace_back(typed.size() > 3 && name.contains(typed) ? std::min<size_t>(distance, 2) : distance, name);
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  if (ranked[0].first <= typed.size() / 3 + 1 || known.size() > most_listed) {
    std::vector<std::string> nearest;
    for (const auto& [distance, name] : ranked) {
      if (distance == ranked[0].first && nearest.size() < most_suggested) nearest.push_back(text("'{}'", name));
    }
    return text("; did you mean {}?", join(nearest, " or "));
  }
  return "; choose from " + join(known, ", ");
}

}  // namespace onnxsmith
