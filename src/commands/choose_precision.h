#pragma once

// --precision auto: makes the variants that could meet a budget for quality, and publishes the best of them.

#include "commands/optimize_folder.h"

namespace onnxsmith {

/// What the request means but for its precision, and with its budget. Refuses what cannot go with auto.
Goal goal_before_choosing(const Request& request);

OptimizeResult choose_for_file(const Goal& goal);
/// For a folder of models, or a checkpoint to import.
FolderResult choose_for_folder(const Goal& goal);

}  // namespace onnxsmith
