#include "base/text.h"
#include "cli/commands.h"

namespace onnxsmith::cli {
namespace {

/// The branches of a `case` on the word before the cursor and the word under it.
std::string branches_for(const Command& command) {
  Words flags{"--help"};
  std::string branches;
  std::string last_branch;
  for (const Option* option : options_of(command)) {
    Words choices = option->is(Option::Open) ? split(option->value.shown, "|") : option->choices();
    // In "auto|TENSOR", the second stands for a name.
    if (option->is(Option::Open))
      std::erase_if(choices, [](const std::string& word) { return word != in_lower_case(word); });
    for (const std::string& name : option->help.empty() ? Words{} : option->flags()) {
      if (name.starts_with("--")) flags.push_back(name);
      if (choices.empty()) continue;
      (name.starts_with('-') ? branches : last_branch) +=
          text("    '{} {} '*) words='{}' ;;\n", command.name, name.starts_with('-') ? name : command.name,
               join(choices, " "));
    }
  }
  return text("{}    '{} '*' -'*) words='{}' ;;\n{}", branches, command.name, join(flags, " "), last_branch);
}

}  // namespace

std::string completion_script(const Request& request) {
  Words names;
  std::string branches;
  for (const Command& command : commands()) {
    if (command.summary.empty()) continue;
    names.push_back(command.name);
    branches += branches_for(command);
  }
  return text(R"sh({}_onnxsmith() {{
  local words= current=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD-1]}}
  if [ "$current" = = ]; then current=; elif [ "$before" = = ]; then before=${{COMP_WORDS[COMP_CWORD-2]}}; fi
  case "${{COMP_WORDS[1]}} $before $current" in
{}  esac
  if [ "$COMP_CWORD" = 1 ]; then words='{}'; fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _onnxsmith onnxsmith
)sh",
              request.word("shell") == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "", branches,
              join(names, " "));
}

}  // namespace onnxsmith::cli
