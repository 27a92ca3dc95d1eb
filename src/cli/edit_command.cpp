#include "cli/file_flags.h"
#include "commands/surgery.h"

namespace onnxsmith::cli {

Command edit_command() {
  struct Typed {
    FileFlags files;
    InterfaceEdits edits;
  };
  const auto typed = std::make_shared<Typed>();
  InterfaceEdits& edits = typed->edits;
  constexpr auto many = Argument::Count::Many;
  std::vector<Argument> arguments{
      {"model", &typed->files.input, "FILE", "The model", true},
      {"-o,--output", &typed->files.output, "FILE", "Where the result goes", true},
      {"--rename", &edits.renames, "OLD=NEW ...", "Rename inputs, outputs or other tensors", false, many},
      {"--keep-outputs", &edits.kept_outputs, "NAME ...",
       "Keep only these, and prune what the others needed. hidden_states.-2 is the last but one of that name", false,
       many},
      {"--add-output", &edits.added_outputs, "TENSOR ...", "Give these out too, even from a function or a subgraph",
       false, many},
      {"--input-type", &edits.input_types, "NAME=TYPE ...", "Take an input in another type, such as int32", false,
       many},
      {"--freeze", &edits.frozen_inputs, "NAME=VALUE ...", "Make an input a constant: 1,2,3 or true or a .npy file",
       false, many},
      {"--rename-dim", &edits.renamed_dims, "OLD=NEW ...", "Rename dynamic sizes", false, many},
      {"--metadata", &edits.metadata, "KEY=VALUE", "Set an entry of the model's metadata. Repeatable"},
      {"--remove-metadata", &edits.removed_metadata, "KEY", "Remove one. Repeatable"}};
  arguments.append_range(pin_arguments(edits.pins));
  arguments.append_range(typed->files.arguments());
  return {"edit", "Change what a model takes and gives: names, outputs, types, sizes, metadata",
          "  onnxsmith edit clip.onnx -o text.onnx --keep-outputs last_hidden_state,hidden_states.-2 \\\n"
          "    --rename last_hidden_state=text_embeddings hidden_states.-2=hidden_states --input-type input_ids=int32",
          std::move(arguments),
          [typed](bool as_json) { return reply_to(edit(typed->files.options(), typed->edits), as_json); }};
}

}  // namespace onnxsmith::cli
