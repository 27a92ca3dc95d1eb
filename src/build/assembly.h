#pragma once

#include "base/error.h"
#include "build/component.h"

namespace onnxsmith {

/// A file changed without its times showing it, as when a disk fails.
class SilentDamage : public FileError {
 public:
  explicit SilentDamage(const Path& file)
      : FileError(file, "it does not hold what it did when it was last read"), path(file) {}

  Path path;
};

struct Assembly {
  Path folder;
  std::string variant;
  Json versions;
  /// By component.
  std::map<std::string, Product> products;
  /// Components that the recipe has, built now or not. The files of others are removed.
  std::vector<std::string> components;
  bool overwrite = false;
};

/// Puts the files and their manifest into the folder in one step. Files that no build wrote stay, as do changed ones
/// that are no longer built. Returns whether anything changed, or with `is_dry_run` would.
bool assemble(const Assembly& assembly, const Cache& cache, bool is_dry_run, std::vector<std::string>& warnings);

}  // namespace onnxsmith
