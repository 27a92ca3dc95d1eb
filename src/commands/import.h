#pragma once

#include "commands/optimize_folder.h"

namespace onnxsmith {

struct ImportOptions {
  /// The folders, the target, the precision, how to quantize and how to check.
  OptimizeOptions job;
  /// A PEFT adapter's folder. One that lies beside the weights is merged without this.
  Path lora;
  /// Of the decoder.
  std::string filename;
  /// Keep only the first so many.
  std::optional<int64_t> layers;
  bool excludes_embeddings = false;
  bool excludes_head = false;
  bool includes_hidden_states = false;
  bool captures_graph = false;
  /// Write no models.
  bool only_configures = false;
};

/// Whether the model in this folder takes images too.
bool has_vision(const Path& checkpoint);

/// Turns a Hugging Face checkpoint into a folder that onnxruntime-genai loads.
FolderResult import_checkpoint(const ImportOptions& options);

}  // namespace onnxsmith
