#pragma once

#include "base/staging.h"
#include "request/job.h"
#include "verify/verdict.h"

namespace onnxsmith {

/// Refuses a path that is taken, or whose replacement would destroy a part of the input.
void check_destination(const Path& path, const Job& job, const std::vector<Path>& data_files);

/// The models beside a data file that read it.
std::vector<Path> models_reading(const Path& data_file);

/// Ends the name of a file of the user's that a result has taken the place of.
inline constexpr std::string_view set_aside_suffix = ".replaced";

Publishing publishing_of(const Job& job);

/// The files that a job reads.
std::vector<Path> files_of(const Job& job, const std::vector<Path>& data_files);

/// The same for a folder, which must hold none of `sources`. Returns its real path. With `is_own`, it must hold
/// nothing but what such a job writes.
Path check_folder_destination(const Path& folder, const Job& job, const std::vector<Path>& sources,
                              const std::function<bool(const std::string& name)>& is_own = {});

/// Why the result may not be published; empty when it may. `advice` ends the message about a difference.
std::string verification_failure(const Verification& verification, const Job& job, std::string_view advice = "");

}  // namespace onnxsmith
