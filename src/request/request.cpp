#include "request/request.h"

#include "base/error.h"

namespace onnxsmith {

const Option* Request::find(std::string_view key) const {
  const auto* found =
      std::ranges::find_if(option_table, [&](const Option& each) { return each.key == key && is_for(each.commands); });
  return found == option_table.end() ? nullptr : found;
}

const Option& Request::row(std::string_view key) const {
  ensure(find(key) != nullptr, "the command has no such option");
  return *find(key);
}

Request& Request::add(const Option& option, const std::string& word) {
  if (!option.repeats()) values_.erase(option.key);
  if (word.empty() && !option.repeats()) return *this;
  // Not inside the loop's head, where GCC 15 destroys a temporary that && has skipped.
  const bool has_commas = option.repeats() && !option.choices().empty();
  for (const std::string& each : has_commas ? comma_separated({word}) : Words{word}) {
    if (each.empty() && has_commas && !option.is(Option::ValueOptional)) continue;
    const std::string value = each.empty() ? "" : option.checked(each, option.flag());
    if (option.type != Option::Switch || (value == "true") != option.is_on_by_default())
      values_[option.key].push_back(value);
  }
  return *this;
}

Request& Request::set(Key<> key, const Words& words) {
  values_.erase(key.name);
  for (const std::string& word : words) add(key, word);
  return *this;
}

void Request::drop(unsigned trait) {
  for (const Option* option : given(trait)) values_.erase(option->key);
}

std::vector<const Option*> Request::given(unsigned trait) const {
  std::vector<const Option*> all;
  for (const Option& option : option_table) {
    if (is_for(option.commands) && option.is(trait) && has_word(option.key)) all.push_back(&option);
  }
  return all;
}

std::string Request::last(std::string_view key) const {
  if (has_word(key)) return values_.at(key).back();
  return find(key) ? std::string(find(key)->value.usual) : "";
}

std::optional<int64_t> Request::integer(Key<Option::Integer> key) const { return parse_integer(last(key.name)); }

std::optional<double> Request::real(Key<Option::Real> key) const { return parse_real(last(key.name)); }

std::optional<uint64_t> Request::bytes(Key<Option::Size> key) const {
  constexpr double largest = 1e18;
  return parse_real(last(key.name)).transform([&](double count) {
    return static_cast<uint64_t>(std::min(count, largest));
  });
}

Words Request::words(Key<Option::List, Option::Files, Option::Table> key) const {
  return has_word(key.name) ? values_.at(key.name) : Words{};
}

}  // namespace onnxsmith
