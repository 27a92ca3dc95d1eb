#include "cli/app.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstring>

#include "base/crash.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/process.h"
#include "cli/commands.h"
#include "compile/pass_order.h"
#include "io/callback.h"
#include "report/json.h"
#include "report/progress_bar.h"
#include "request/builder_options.h"
#include "request/foreign_flags.h"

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

/// Where the parser leaves what was typed for one option.
struct Typed {
  const Option* option;
  CLI::Option* parsed = nullptr;
  bool is_on = false;
  std::string word;
  Words words;
};

void declare(CLI::App& parser, Typed& typed) {
  const Option& option = *typed.option;
  const std::string names = join(option.flags(), ",");
  std::string help(option.help);
  if (!option.value.usual.empty()) help += text(" (default {})", option.value.usual);
  if (option.key == "disable") help += ". Rules: " + join(rule_names(), ", ");
  if (option.type == Option::Switch) {
    typed.parsed = parser.add_flag(names, typed.is_on, help);
  } else {
    typed.parsed =
        option.repeats() ? parser.add_option(names, typed.words, help) : parser.add_option(names, typed.word, help);
    typed.parsed->option_text(option.value.listed_by ? join(option.choices(), "|") : std::string(option.value.shown))
        ->allow_extra_args(option.is(Option::Many));
  }
  typed.parsed->required(option.is(Option::Required));
  if (option.is(Option::ValueOptional)) typed.parsed->expected(0, 1);
  if (option.help.empty()) typed.parsed->group("");
}

Request request_from(const Command& command, const CLI::App& parser, const std::deque<Typed>& all) {
  Request request(command.bit);
  for (const auto& [option, parsed, is_on, word, words] : all) {
    if (parsed->empty()) continue;
    if (option->type == Option::Switch) {
      request.add(*option, is_on != option->is_on_by_default() ? "true" : "false");
    } else {
      for (const std::string& each : option->repeats() && !words.empty() ? words : Words{word})
        request.add(*option, each);
    }
  }
  Words switches = command.bit == command::optimize ? foreign_switches() : Words{};
  std::erase_if(switches, [&](const std::string& flag) { return parser.count(flag) == 0; });
  translate_foreign_flags(request, switches);
  request.progress = terminal_progress();
  return request;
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

Reply dispatch(const std::vector<std::string>& words) {
  CLI::App app("Makes ONNX models ready to ship, and checks its own result.", "onnxsmith");
  app.set_version_flag("--version", text("onnxsmith {}", own_version()));
  app.allow_extras()->require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);
  app.footer("Exit status: 0 done, 2 bad input or usage, 3 the result failed its check, 1 a fault in onnxsmith.");
  std::map<std::string, std::deque<Typed>> typed;
  for (const Command& command : commands()) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary)->footer("Examples:\n" + command.examples);
    if (command.summary.empty()) parser.group("");
    for (const Option* option : options_of(command)) declare(parser, typed[command.name].emplace_back(option));
    for (const std::string& flag : command.bit == command::optimize ? foreign_switches() : Words{})
      parser.add_flag(flag)->group("");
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
  const Command& command = *std::ranges::find(commands(), chosen()->get_name(), &Command::name);
  const Request request = request_from(command, *chosen(), typed[command.name]);
  set_thread_count(static_cast<int>(request.integer("threads").value_or(0)));
  return command.run(request);
}

}  // namespace

int run(std::vector<std::string> words, std::ostream& out, std::ostream& err) {
  hide_hub_token(words);
  normalize_flags(words);
  respell_foreign_operands(words);
  const bool as_json = std::ranges::contains(words, "--json");
  const auto failure = [&](const std::string& message, ExitStatus status) {
    return Reply{as_json ? error_json(message) : "", {}, message, status};
  };
  report_crashes(own_fault, as_json ? error_json("internal fault, please report it: onnxsmith crashed") : "");
  Reply reply;
  try {
    reply = dispatch(words);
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
  if (!reply.notes.empty()) err << "note: " << printable_line(join(reply.notes, "; ")) << '\n';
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
