#include <ranges>

#include "base/error.h"
#include "cli/command.h"

namespace onnxsmith::cli {
namespace {

/// The branches of a `case` on the word before the cursor and the word under it.
std::string branches_for(const Command& command) {
  std::vector<std::string> flags{"--help", "--json", "--threads"};
  std::string branches;
  std::string last_branch;
  for (const Argument& argument : command.arguments) {
    std::vector<std::string> choices = split(argument.placeholder, "|");
    const bool has_choices = choices.size() > 1;
    // In "auto|TENSOR", the second stands for a name.
    if (has_choices && choices[0] == in_lower_case(choices[0]))
      std::erase_if(choices, [](const std::string& word) { return word != in_lower_case(word); });
    for (const std::string& name : split(argument.names, ",")) {
      if (has_choices && !name.starts_with('-'))
        last_branch = text("    '{0} {0} '*) words='{1}' ;;\n", command.name, join(choices, " "));
      if (argument.help.empty() || !name.starts_with('-')) continue;
      if (name.starts_with("--")) flags.push_back(name);
      if (has_choices) branches += text("    '{} {} '*) words='{}' ;;\n", command.name, name, join(choices, " "));
    }
  }
  return text("{}    '{} '*' -'*) words='{}' ;;\n{}", branches, command.name, join(flags, " "), last_branch);
}

}  // namespace

Command completion_command(const std::vector<Command>& commands) {
  const auto shell = std::make_shared<std::string>();
  const auto run = [shell, &commands](bool as_json) {
    if (as_json) refuse("completion prints a script, and has no JSON");
    if (*shell != "bash" && *shell != "zsh") refuse("completion {}: choose bash or zsh", *shell);
    std::vector<std::string> names;
    std::string branches;
    for (const Command& command : commands) {
      if (command.summary.empty()) continue;
      names.push_back(command.name);
      branches += branches_for(command);
    }
    return Reply{text(R"sh({}_onnxsmith() {{
  local words= current=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD-1]}}
  if [ "$current" = = ]; then current=; elif [ "$before" = = ]; then before=${{COMP_WORDS[COMP_CWORD-2]}}; fi
  case "${{COMP_WORDS[1]}} $before $current" in
{}  esac
  if [ "$COMP_CWORD" = 1 ]; then words='{}'; fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _onnxsmith onnxsmith
)sh",
                      *shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "", branches,
                      join(names, " "))};
  };
  return {"completion",
          "Print a script that completes commands and flags in a shell",
          R"sh(  eval "$(onnxsmith completion bash)")sh",
          {{"shell", shell.get(), "bash|zsh", "The shell", true}},
          run};
}

}  // namespace onnxsmith::cli
