#pragma once

#include "io/parts_file.h"
#include "publish/destination.h"
#include "publish/staged_folder.h"
#include "verify/verifier.h"

namespace onnxsmith {

/// A folder with the parts of a model and their parts.json, which does not have its name yet.
class StagedParts {
 public:
  /// `sources` are the files that the job reads.
  StagedParts(const Model& whole, const Job& job, const std::vector<Path>& sources);

  struct Added {
    Path path;
    bool has_data_file;
  };
  /// Writes the next one. `device` may be empty.
  Added add(Model& part, const std::string& device = "");

  /// Runs them in turn against the job's input.
  Verification verify(VerificationPlan plan, Runtime& runtime);

  /// Returns warnings.
  std::vector<std::string> publish();

 private:
  const Job& job_;
  StagedFolder staging_;
  Path folder_ = staging_.path();
  Parts parts_;
  std::vector<Path> runnable_;
};

/// Whose signature its files have.
inline constexpr const char* parts_writer = "split";

/// Whether such a folder may hold a file of this name.
bool is_part_file(const std::string& name);

}  // namespace onnxsmith
