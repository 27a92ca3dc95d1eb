#pragma once

#include "importers/checkpoint.h"

namespace onnxsmith {

/// The adapter to merge into the checkpoint in a folder: the one that lies there, which transformers applies too, or
/// else `named`, which may be empty.
Path adapter_for(const Path& folder, const Path& named);

/// Merges the PEFT LoRA adapter in a folder. Nothing is computed until a weight is read.
void merge_adapter(Checkpoint& checkpoint, const Path& folder);

}  // namespace onnxsmith
