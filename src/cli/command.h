#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "io/picture.h"
#include "passes/surgery/pins.h"
#include "rewrite/driver.h"

namespace onnxsmith::cli {

enum ExitStatus : uint8_t { done = 0, own_fault = 1, bad_input = 2, failed_check = 3 };

/// Describes one argument, so that only app.cpp has to compile the parser library.
struct Argument {
  /// "-o,--output", or "input" for a positional one.
  std::string names;
  std::variant<bool*, std::string*, std::vector<std::string>*, std::optional<int64_t>*, std::optional<double>*>
      destination;
  std::string placeholder;
  /// Empty for an argument that --help does not list.
  std::string help;
  bool is_required = false;
  /// How many words a list takes at a time.
  enum class Count : uint8_t { One, OneOrNone, Many };
  Count count = Count::One;

  bool is_given() const;
};

/// What a command has to say.
struct Reply {
  std::string output;
  std::vector<std::string> warnings;
  std::string error;
  ExitStatus status = done;
  std::string note;
};

struct Command {
  std::string name;
  /// Empty for a command that is not public.
  std::string summary;
  std::string examples;
  std::vector<Argument> arguments;
  std::function<Reply(bool as_json)> run;
};

Command optimize_command(Rules extra_rules);
Command quantize_command();
Command inspect_command();
Command compare_command();
Command import_command();
Command export_command();
Command build_command();
Command cache_command();
Command run_command();
Command bench_command();
Command edit_command();
Command extract_command();
Command split_command();
Command make_tests_command();
/// `commands` must outlive it.
Command completion_command(const std::vector<Command>& commands);
/// Hidden: tells the Python package which files to download with a model.
Command data_files_command();

std::vector<Argument> pin_arguments(Pins& pins);
/// The same flags, where they only size the synthetic inputs.
std::vector<Argument> sizing_arguments(Pins& pins);
Argument cache_argument(std::string& folder);

/// Refuses a word that is given, and is none of these.
void check_choice(std::string_view flag, const std::string& typed, const std::vector<std::string>& known);
/// "2G" or "512MiB" in bytes.
uint64_t parse_size(std::string_view flag, const std::string& size);

/// The flags of every command that runs a model, as typed.
struct RunFlags {
  std::string data;
  std::string mean;
  std::string deviation;
  std::string runtime;
  std::string memory;
  std::optional<double> tolerance;

  /// They point into this object. With `only`, those flags alone.
  std::vector<Argument> arguments(const std::vector<std::string>& only = {});
  /// These refuse what makes no sense.
  std::optional<uint64_t> memory_limit() const;
  std::optional<double> checked_tolerance() const;
  Normalization pixels() const;
};

}  // namespace onnxsmith::cli
