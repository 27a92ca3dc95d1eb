#pragma once

// Results as one JSON object. The keys are a promise to users: add, but never rename or remove.

#include "commands/compare.h"
#include "commands/inspect.h"
#include "commands/optimize_folder.h"
#include "commands/surgery.h"

namespace onnxsmith {

std::string to_json(const OptimizeResult& result, bool explain);
std::string to_json(const FolderResult& result, bool explain);
std::string to_json(const Inspection& inspection);
std::string to_json(const Comparison& result);
std::string to_json(const SurgeryResult& result);
std::string locations_json(const std::vector<std::string>& locations);
std::string error_json(const std::string& message);

}  // namespace onnxsmith
