#pragma once

#include "build/build.h"
#include "build/cache.h"
#include "commands/export.h"

namespace onnxsmith {

std::string to_text(const ExportResult& result);
std::string to_json(const ExportResult& result);
std::string to_text(const BuildResult& result, bool is_dry_run);
std::string to_json(const BuildResult& result);

std::string to_text(const Path& cache, const std::vector<Cache::Listing>& entries, bool are_removed);
std::string to_json(const Path& cache, const std::vector<Cache::Listing>& entries);

}  // namespace onnxsmith
