#include "cli/app.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/parallel.h"
#include "base/process.h"
#include "cli/command.h"
#include "cli/report_flag.h"
#include "compile/callback.h"
#include "report/json.h"

namespace onnxsmith::cli {
namespace {

/// Long flags may be typed with underscores, as in the Python tools that users come from.
void normalize_flags(std::vector<std::string>& words) {
  std::string_view before;
  for (std::string& word : words) {
    if (word == "--") return;
    // The parser would take [1,3] for two values.
    if (before == "--shape" && word.starts_with('[') && word.ends_with(']')) {
      word.front() = '(';
      word.back() = ')';
    }
    before = word;
    if (word.starts_with("--")) std::replace(word.begin(), std::ranges::find(word, '='), '_', '-');
  }
}

void declare(CLI::App& app, const Argument& argument) {
  const auto add = [&]<class T>(T* destination) {
    if constexpr (std::is_same_v<T, bool>) {
      return app.add_flag(argument.names, *destination, argument.help);
    } else {
      return app.add_option(argument.names, *destination, argument.help)
          ->option_text(argument.placeholder)
          ->allow_extra_args(argument.count == Argument::Count::Many);
    }
  };
  CLI::Option* option = std::visit(add, argument.destination)->required(argument.is_required);
  if (argument.count == Argument::Count::OneOrNone) option->expected(0, 1);
  if (argument.help.empty()) option->group("");
}

void refuse_unknown_words(const CLI::App& app, const CLI::App* command) {
  const CLI::App& scope = command ? *command : app;
  auto unknown = app.remaining(true);
  std::erase(unknown, "--");
  if (unknown.empty()) return;
  std::vector<std::string> known;
  for (const CLI::App* each : scope.get_subcommands({})) {
    if (!each->get_group().empty()) known.push_back(each->get_name());
  }
  if (!unknown[0].starts_with('-') && command) {
    const CLI::Option* output = command->get_option_no_throw("-o");
    refuse("unexpected argument '{}'{}", unknown[0], output && output->empty() ? "; an output goes after -o" : "");
  }
  if (!unknown[0].starts_with('-')) refuse("there is no command '{}'{}", unknown[0], suggestion(unknown[0], known));
  for (const CLI::Option* option : scope.get_options()) {
    if (option->get_single_name().starts_with("internal-")) continue;
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  refuse("there is no option {}{}", unknown[0], suggestion(unknown[0], known));
}

void refuse_swallowed_model(const CLI::App& command, std::string_view complaint) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional() || !option->get_allow_extra_args() || option->count() < 2) continue;
    std::error_code ignored;
    if (const std::string& last = option->results().back(); std::filesystem::exists(last, ignored))
      refuse("{}: {} takes a list, and took '{}' too; put that first", complaint, option->get_name(), last);
  }
}

/// The parser gives an option the next word whatever it is, as in `-o $UNSET --overwrite`.
void refuse_missing_values(const CLI::App& command, std::span<const std::string> words) {
  const auto end = std::ranges::find(words, "--");
  const auto is_flag = [&](const std::string& word) {
    const bool looks_so =
        word.size() > 1 && word[0] == '-' && (word[1] == '-' || std::isalpha(static_cast<unsigned char>(word[1])) != 0);
    return looks_so && std::ranges::contains(words.begin(), end == words.end() ? end : end + 1, word);
  };
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_lnames().empty() ? option->get_name() : "--" + option->get_lnames()[0];
    const bool takes_path = std::ranges::any_of(std::array{"PATH", "DIR", "FILE"}, [&](const char* kind) {
      return option->get_option_text().starts_with(kind);
    });
    for (const std::string& value : option->results()) {
      if (is_flag(value))
        refuse("{0} needs a value, and {1} is a flag; if it is the value, write {0}={1}", name, value);
      if (value.empty() && (option->get_required() || takes_path)) refuse("{} is empty", name);
    }
  }
}

std::string value_of(const CLI::App& command, const std::string& flag) {
  const CLI::Option* option = command.get_option_no_throw(flag);
  return option && !option->results().empty() ? option->results().back() : "";
}

Reply dispatch(const std::vector<std::string>& words, Rules extra_rules) {
  CLI::App app("Makes ONNX models ready to ship, and checks its own result.", "onnxsmith");
  app.set_version_flag("--version", text("onnxsmith {}", own_version()));
  app.allow_extras()->require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);
  app.footer("Exit status: 0 done, 2 bad input or usage, 3 the result failed its check, 1 a fault in onnxsmith.");
  std::vector commands{optimize_command(std::move(extra_rules)),
                       quantize_command(),
                       import_command(),
                       export_command(),
                       build_command(),
                       cache_command(),
                       inspect_command(),
                       run_command(),
                       bench_command(),
                       compare_command(),
                       edit_command(),
                       extract_command(),
                       split_command(),
                       make_tests_command(),
                       data_files_command()};
  commands.push_back(completion_command(commands));
  bool as_json = false;
  std::optional<int64_t> threads;
  for (const Command& command : commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary)->footer("Examples:\n" + command.examples);
    if (command.summary.empty()) parser.group("");
    for (const Argument& argument : command.arguments) declare(parser, argument);
    declare(parser, {"--threads", &threads, "N", "Threads to use (default: one per core)"});
    declare(parser, {"--json", &as_json, "", "Print the result as one JSON object"});
  }
  const auto chosen = [&] { return app.get_subcommands().empty() ? nullptr : app.get_subcommands()[0]; };
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    std::ostringstream answer;
    app.exit(request, answer, answer);
    return {answer.str()};
  } catch (const CLI::ParseError& error) {
    if (chosen()) refuse_missing_values(*chosen(), words);
    refuse_unknown_words(app, chosen());
    if (chosen() && dynamic_cast<const CLI::RequiredError*>(&error)) refuse_swallowed_model(*chosen(), error.what());
    refuse("{}; see 'onnxsmith {}--help'", error.what(), chosen() ? chosen()->get_name() + " " : "");
  }
  if (chosen()) refuse_missing_values(*chosen(), words);
  refuse_unknown_words(app, chosen());
  if (!chosen()) refuse("name a command, such as optimize or inspect; see 'onnxsmith --help'");
  if (const auto report = value_of(*chosen(), "--report"), output = value_of(*chosen(), "--output");
      !report.empty() && !output.empty())
    check_report_beside(report, output);
  constexpr int64_t most_threads = 1024;
  if (threads && (*threads < 1 || *threads > most_threads))
    refuse("--threads {}: choose from 1 to {}", *threads, most_threads);
  set_thread_count(static_cast<int>(threads.value_or(0)));
  return std::ranges::find(commands, chosen()->get_name(), &Command::name)->run(as_json);
}

}  // namespace

int run(std::vector<std::string> words, std::ostream& out, std::ostream& err, Rules extra_rules) {
  normalize_flags(words);
  const bool as_json = std::ranges::contains(words, "--json");
  const auto failure = [&](const std::string& message, ExitStatus status) {
    return Reply{as_json ? error_json(message) : "", {}, message, status};
  };
  Reply reply;
  try {
    reply = dispatch(words, std::move(extra_rules));
  } catch (const InputError& error) {
    reply = failure(error.what(), bad_input);
  } catch (const CheckFailure& error) {
    reply = failure(error.what(), failed_check);
  } catch (const std::filesystem::filesystem_error& error) {
    reply = failure(text("{}: {}", error.path1().string(), error.code().message()), bad_input);
  } catch (const std::bad_alloc&) {
    reply = failure("out of memory", own_fault);
  } catch (const std::exception& error) {
    reply = failure(text("internal fault, please report it: {}", error.what()), own_fault);
  }
  if (!reply.note.empty()) err << "note: " << printable_line(reply.note) << '\n';
  for (const std::string& warning : reply.warnings) err << "warning: " << printable_line(warning) << '\n';
  errno = 0;
  if (!(out << reply.output << std::flush)) {
    err << "error: cannot write to standard output: " << std::strerror(errno == 0 ? EIO : errno) << '\n';
    if (reply.status == done) reply.status = bad_input;
  }
  if (!reply.error.empty()) err << "error: " << printable(reply.error) << '\n';
  return reply.status;
}

}  // namespace onnxsmith::cli
