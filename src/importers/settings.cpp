#include "importers/settings.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace onnxsmith {
namespace {

bool is_positive(const Json& value) {
  constexpr double largest = 1e30;
  return value.is_number() && value.get<double>() > 0 && value.get<double>() < largest;
}

}  // namespace

Settings::Settings(const Path& file) : Settings(read_json_object(file), file) {}

Settings Settings::if_present(const Path& file) {
  return std::filesystem::exists(file) ? Settings(file) : Settings(Json::object(), file);
}

Settings::Settings(Json object, Path file, std::string prefix)
    : object_(std::move(object)), file_(std::move(file)), prefix_(std::move(prefix)) {}

const Json& Settings::value(const std::string& key) {
  static const Json absent;
  read_.insert(key);
  return mentions(key) ? object_[key] : absent;
}

int64_t Settings::integer(const std::string& key, int64_t fallback) {
  constexpr double largest = 0x1p31;
  if (!has(key)) return fallback;
  const double number = value(key).is_number() ? value(key).get<double>() : NAN;
  if (number != std::round(number) || std::abs(number) >= largest) refuse_key(key, "must be an integer");
  return static_cast<int64_t>(number);
}

int64_t Settings::count(const std::string& key, std::optional<int64_t> fallback) {
  if (!has(key) && fallback) return *fallback;
  if (integer(key, 0) < 1) refuse_key(key, "must be an integer from 1 up");
  return integer(key, 0);
}

double Settings::real(const std::string& key, std::optional<double> fallback) {
  if (!has(key) && fallback) return *fallback;
  if (!is_positive(value(key))) refuse_key(key, "must be a number above 0");
  return value(key);
}

bool Settings::flag(const std::string& key, bool fallback) {
  if (has(key) && !value(key).is_boolean()) refuse_key(key, "must be true or false");
  return has(key) ? value(key).get<bool>() : fallback;
}

std::string Settings::word(const std::string& key, const std::string& fallback) {
  if (has(key) && !value(key).is_string()) refuse_key(key, "must be a string");
  return has(key) ? value(key).get<std::string>() : fallback;
}

std::vector<float> Settings::reals(const std::string& key, size_t length) {
  const Json& list = value(key);
  if (!list.is_array() || list.size() != length || !std::ranges::all_of(list, is_positive))
    refuse_key(key, text("must be a list of {} numbers above 0", length));
  return list;
}

Ints Settings::integers(const std::string& key) {
  if (!has(key)) return {};
  if (!value(key).is_array() || !std::ranges::all_of(value(key), &Json::is_number_integer))
    refuse_key(key, "must be a list of integers");
  return value(key);
}

void Settings::assume(std::string_view defaults) {
  const Json values = parse_json_object(defaults);
  for (const auto& [key, each] : values.items()) {
    if (!mentions(key)) set(key, each);
  }
}

Settings Settings::section(const std::string& key) {
  if (has(key) && !value(key).is_object()) refuse_key(key, "must be an object");
  return {has(key) ? value(key) : Json::object(), file_, prefix_ + key + "."};
}

void Settings::expect(const std::string& key, const Json& wanted) {
  if (has(key) && value(key) != wanted) refuse_key(key, text("onnxsmith implements only {}", wanted.dump()));
}

std::vector<std::string> Settings::unread() const {
  std::vector<std::string> keys;
  for (const auto& [key, each] : object_.items()) {
    if (!read_.contains(key) && !each.empty() && each != false) keys.push_back(key);
  }
  return keys;
}

void Settings::refuse_key(const std::string& key, std::string_view cause) const {
  constexpr size_t longest = 60;
  std::string shown = mentions(key) ? object_[key].dump(-1, ' ', true) : "missing";
  // JSON has no words for these.
  if (shown == "null" && object_[key].is_number()) shown = std::to_string(object_[key].get<double>());
  if (shown.size() > longest) shown.replace(longest, std::string::npos, "...");
  throw FileError(file_,
                  text("'{}{}' is {}, but {}{}", prefix_, key, shown, cause.starts_with("must") ? "it " : "", cause));
}

void Settings::refuse_unimplemented(const std::string& key) const {
  refuse_key(key, "onnxsmith does not implement that, and it changes what the model computes");
}

}  // namespace onnxsmith
