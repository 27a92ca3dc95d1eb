#pragma once

#include <chrono>

#include "base/paths.h"
#include "base/staging.h"
#include "io/model_reader.h"
#include "io/picture.h"
#include "verify/verifier.h"

namespace onnxsmith {

/// What all commands that write models have in common: where from, where to, and how the result is checked.
struct JobOptions {
  Path input;
  Path output;
  bool external_data = false;
  bool overwrite = false;
  bool verify = true;
  bool require_verified = false;
  Path data;
  Path runtime;
  /// By default it follows the precision.
  std::optional<double> tolerance;
  MemoryLimit memory;
  Progress progress = no_progress;
  /// For pictures in `data`.
  Normalization pixels;
};

/// Refuses options that contradict each other.
void check_job(const JobOptions& job);

/// Refuses a path that is taken, or whose replacement would destroy a part of the input.
void check_destination(const Path& path, const JobOptions& job, const ModelFile& source);

/// The models beside a data file that read it.
std::vector<Path> models_reading(const Path& data_file);

/// Ends the name of a file of the user's that a result has taken the place of.
inline constexpr std::string_view set_aside_suffix = ".replaced";

Publishing publishing_of(const JobOptions& job);

/// The files that a job reads.
std::vector<Path> files_of(const JobOptions& job, const ModelFile& source);

/// The same for a folder, which must hold none of `sources`. Returns its real path. With `is_own`, it must hold
/// nothing but what such a job writes.
Path check_folder_destination(const Path& folder, const JobOptions& job, const std::vector<Path>& sources,
                              const std::function<bool(const std::string& name)>& is_own = {});

/// Why the result may not be published; empty when it may. `advice` ends the message about a difference.
std::string verification_failure(const Verification& verification, const JobOptions& job, std::string_view advice = "");

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace onnxsmith
