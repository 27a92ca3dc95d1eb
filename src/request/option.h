#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace onnxsmith {

using Words = std::vector<std::string>;

/// One bit for each command, so that an option can name several.
namespace command {
inline constexpr unsigned optimize = 1U << 0U, quantize = 1U << 1U, import = 1U << 2U, exporting = 1U << 3U,
                          build = 1U << 4U, cache = 1U << 5U, inspect = 1U << 6U, run = 1U << 7U, bench = 1U << 8U,
                          compare = 1U << 9U, edit = 1U << 10U, extract = 1U << 11U, split = 1U << 12U,
                          make_tests = 1U << 13U, completion = 1U << 14U, data_files = 1U << 15U, options = 1U << 16U;
}  // namespace command

/// A row of the table in options.h.
struct Option {
  enum Type : uint8_t {
    Switch,
    Word,
    Integer,
    Real,
    /// Bytes, such as 2G.
    Size,
    File,
    /// With commas between.
    Numbers,
    // These may be repeated.
    List,
    Files,
    /// NAME=VALUE.
    Table,
  };
  enum Trait : uint16_t {
    Required = 1U << 0U,
    /// The flag takes several words at a time.
    Many = 1U << 1U,
    /// The flag may come without a value.
    ValueOptional = 1U << 2U,
    /// Other values than those that `value` lists are allowed.
    Open = 1U << 3U,
    /// What a command reads or writes: a parameter in Python, and not a keyword.
    Operand = 1U << 4U,
    /// It does not shape the result, so recipes have no key for it.
    PerRun = 1U << 5U,
    /// A recipe gives it to a component's edit too.
    AlsoForEdits = 1U << 6U,
    // What else it needs in order to have an effect.
    Quantizing = 1U << 7U,
    Npu = 1U << 8U,
    Compiling = 1U << 9U,
    NpuInt8 = 1U << 10U,
    /// Another tool needs it and we do not.
    Ignored = 1U << 11U,
    /// It has a meaning only for weights in blocks, and so asks for those.
    Blocks = 1U << 12U,
    /// It comes from ONNX Runtime's static quantizer, and so asks for static int8.
    StaticRunner = 1U << 13U,
  };

  struct Value {
    /// What --help shows. Words with | between are all that it may be.
    std::string_view shown;
    /// The same as none.
    std::string_view usual;
    double lowest = -HUGE_VAL;
    double highest = HUGE_VAL;
    Words (*listed_by)() = nullptr;

    // NOLINTNEXTLINE(google-explicit-constructor): most rows give just the text
    constexpr Value(const char* text = "", const char* by_default = "", double low = -HUGE_VAL, double high = HUGE_VAL)
        : shown(text), usual(by_default), lowest(low), highest(high) {}
    constexpr Value(Words (*choices)(), const char* by_default) : usual(by_default), listed_by(choices) {}
  };

  /// The recipe key and the Python keyword.
  std::string_view key;
  Type type;
  unsigned commands;
  Value value;
  /// Without any, it is a flag of another tool or of our own child processes, and no recipe key or Python keyword.
  std::string_view help;
  unsigned traits = 0;
  /// "-o,--output", where the flag is not just the key. A switch whose flag starts with --no- is on by default.
  std::string_view spellings;

  bool is(unsigned trait) const { return (traits & trait) != 0; }
  bool repeats() const { return type >= List; }
  bool is_on_by_default() const { return spellings.starts_with("--no-"); }
  bool is_keyword() const { return !help.empty() && !is(Operand); }
  Words flags() const;
  /// Its first long flag, or its name if it is positional.
  std::string flag() const;
  Words choices() const;
  /// A value in its one spelling: a choice as the table has it, a size in bytes. Refuses one that the option does not
  /// take, and calls the option `name` then.
  std::string checked(std::string word, std::string_view name) const;
};

}  // namespace onnxsmith
