#pragma once

// What importing any checkpoint takes.

#include "commands/optimize_folder.h"
#include "importers/checkpoint.h"

namespace onnxsmith {

/// One model of a package.
struct Component {
  std::string name;
  std::string file;
  ModelSource source;
};

int64_t import_opset(const Target& target);

/// Refuses a shard that is a link to somewhere else.
Checkpoint checkpoint_in(const Path& folder);

/// transformers ties what config.json says, unless the checkpoint has two different matrices.
void tie_head(Checkpoint& checkpoint, const std::string& table, const std::string& head,
              std::vector<std::string>& warnings);

/// Building reads no weights, and finds every tensor that is missing, misshapen or left over before anything is
/// written.
void check_tensors(const Checkpoint& checkpoint, const std::vector<Component>& components);

/// Writes them into the folder `staged` until one fails, and adds what came of that to `result`. The last is the
/// decoder.
void compile_components(const std::vector<Component>& components, const std::function<Goal(const Component&)>& goal_of,
                        const Checkpoint& checkpoint, const Path& staged, FolderResult& result);

}  // namespace onnxsmith
