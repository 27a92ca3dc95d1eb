#pragma once

#include <span>

#include "request/request.h"

namespace onnxsmith::cli {

enum ExitStatus : uint8_t { done = 0, own_fault = 1, bad_input = 2, failed_check = 3 };

/// What a command has to say.
struct Reply {
  std::string output;
  Words warnings;
  std::string error;
  ExitStatus status = done;
  Words notes;
};

struct Command {
  std::string name;
  /// Its bit in the table of options.
  unsigned bit;
  /// Empty for a command that is not public.
  std::string summary;
  std::string examples;
  Reply (*run)(const Request& request);
};

std::span<const Command> commands();

/// Its rows of the table.
std::vector<const Option*> options_of(const Command& command);

/// For bash or zsh.
std::string completion_script(const Request& request);
/// The public options of each command as JSON, for scripts/generate_options.py.
std::string option_listing();

}  // namespace onnxsmith::cli
