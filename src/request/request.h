#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>

#include "base/progress.h"
#include "request/options.h"

namespace onnxsmith {

/// An option's key. One that the table lacks, or has with none of `types`, does not compile.
template <Option::Type... types>
struct Key {
  std::string_view name;

  consteval Key(const char* key) : name(key) {  // NOLINT(google-explicit-constructor): written as a literal
    const auto is_it = [&](const Option& row) {
      return row.key == name && (sizeof...(types) == 0 || ((row.type == types) || ...));
    };
    if (std::ranges::none_of(option_table, is_it)) throw std::logic_error("request/options.h has no such row");
  }
};

/// What was asked of one command, in the user's words. Each value is valid by itself; what they mean together is for
/// others to work out.
class Request {
 public:
  explicit Request(unsigned command) : command_(command) {}

  bool is_for(unsigned commands) const { return (command_ & commands) != 0; }
  /// Appends to a list, and else replaces. An empty word takes a value back.
  Request& add(const Option& option, const std::string& word);
  Request& add(Key<> key, const std::string& word = "true") { return add(row(key.name), word); }
  Request& set(Key<> key, const Words& words);
  /// Takes back all options with this trait.
  void drop(unsigned trait);

  /// Whether it was given, rather than having its default.
  bool has(Key<> key) const { return values_.contains(key.name); }
  /// Those with this trait, in the table's order.
  std::vector<const Option*> given(unsigned trait) const;

  bool flag(Key<Option::Switch> key) const { return has_word(key.name) != is_on_by_default(key.name); }
  std::string word(Key<Option::Word, Option::Numbers> key) const { return last(key.name); }
  std::filesystem::path path(Key<Option::File> key) const { return last(key.name); }
  std::optional<int64_t> integer(Key<Option::Integer> key) const;
  std::optional<double> real(Key<Option::Real> key) const;
  std::optional<uint64_t> bytes(Key<Option::Size> key) const;
  Words words(Key<Option::List, Option::Files, Option::Table> key) const;

  Progress progress = no_progress;
  /// On flags that mean something a little different here than in the tool that they come from.
  Words notes;

 private:
  const Option* find(std::string_view key) const;
  const Option& row(std::string_view key) const;
  bool has_word(std::string_view key) const { return values_.contains(key); }
  static bool is_on_by_default(std::string_view key) {
    return std::ranges::find(option_table, key, &Option::key)->is_on_by_default();
  }
  std::string last(std::string_view key) const;

  unsigned command_;
  /// A switch is here only when it is not at its default.
  std::map<std::string_view, Words> values_;
};

}  // namespace onnxsmith
