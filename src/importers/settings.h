#pragma once

#include <set>

#include "io/json_file.h"
#include "tensor/tensor.h"

namespace onnxsmith {

/// One object of a configuration file. It remembers which keys were asked for, and its refusals name the file and the
/// key. A key that is null counts as absent.
class Settings {
 public:
  explicit Settings(const Path& file);
  Settings(Json object, Path file, std::string prefix = "");
  /// Empty where there is no such file.
  static Settings if_present(const Path& file);

  const Path& file() const { return file_; }
  /// Whether the key is there at all, even as null.
  bool mentions(const std::string& key) const { return object_.contains(key); }
  /// Null when absent.
  const Json& value(const std::string& key);
  bool has(const std::string& key) { return !value(key).is_null(); }

  /// Without a fallback, these refuse an absent key. A count is an integer from 1 up, and a real is above 0.
  int64_t count(const std::string& key, std::optional<int64_t> fallback = {});
  int64_t integer(const std::string& key, int64_t fallback);
  double real(const std::string& key, std::optional<double> fallback = {});
  float factor(const std::string& key, float fallback) { return static_cast<float>(real(key, fallback)); }
  bool flag(const std::string& key, bool fallback);
  std::string word(const std::string& key, const std::string& fallback);
  std::vector<float> reals(const std::string& key, size_t length);
  /// These two are empty when absent.
  Ints integers(const std::string& key);
  Settings section(const std::string& key);

  /// A JSON object with values for the keys that are not mentioned.
  void assume(std::string_view defaults);
  void set(const std::string& key, Json value) { object_[key] = std::move(value); }

  /// Refuses any other value than `wanted`.
  void expect(const std::string& key, const Json& wanted);
  void ignore(std::initializer_list<const char*> keys) { read_.insert(keys.begin(), keys.end()); }
  /// The keys that nothing has asked for, and that are not null, false or empty.
  std::vector<std::string> unread() const;

  [[noreturn]] void refuse_key(const std::string& key, std::string_view cause) const;
  [[noreturn]] void refuse_unimplemented(const std::string& key) const;

 private:
  Json object_;
  Path file_;
  std::string prefix_;
  std::set<std::string> read_;
};

}  // namespace onnxsmith
