#pragma once

// Results as people read them. Every string is safe to print.

#include "commands/compare.h"
#include "commands/inspect.h"
#include "commands/optimize_folder.h"
#include "commands/surgery.h"

namespace onnxsmith {

/// With `explain`, it goes on to list the edits.
std::string to_text(const OptimizeResult& result, bool explain);
std::string to_text(const FolderResult& result, bool explain);
std::string to_text(const Inspection& inspection);
std::string to_text(const Comparison& result);
std::string to_text(const SurgeryResult& result);

}  // namespace onnxsmith
