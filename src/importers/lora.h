#pragma once

#include "importers/checkpoint.h"

namespace onnxsmith {

/// Merges the PEFT LoRA adapter in a folder. Nothing is computed until a weight is read.
void merge_adapter(Checkpoint& checkpoint, const Path& folder);

}  // namespace onnxsmith
