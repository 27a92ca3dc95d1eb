#include "publish/destination.h"

#include <algorithm>

#include "base/error.h"
#include "base/paths.h"
#include "io/model_reader.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const Path& a, const Path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing);
}

/// Whether replacing `output` replaces the name by which the input is read, and not just another link to it.
bool replaces(const Path& output, const Path& input) {
  const auto entry = [](const Path& path) {
    return fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename();
  };
  return entry(output) == entry(input) || entry(output) == fs::weakly_canonical(input);
}

}  // namespace

void check_destination(const Path& path, const Job& job, const std::vector<Path>& data_files) {
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored))
    throw FileError(path, "is a folder; name the output file, as in out.onnx");
  check_writable(path);
  if (!fs::exists(fs::symlink_status(path, ignored))) return;
  if (!job.inputs.data.empty() && replaces(path, job.inputs.data))
    throw FileError(path, "is the --data, which writing it would destroy; choose another output name");
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) throw FileError(path, "is not a regular file");
  const bool in_place = replaces(job.output, job.input);
  const bool holds_input = is_same_file(path, job.input) && path != job.output;
  const bool holds_weights = std::ranges::any_of(data_files, [&](const Path& data) { return replaces(path, data); });
  if (holds_input || (holds_weights && (!in_place || path == job.output))) {
    throw FileError(path, "belongs to the input model, which writing it would destroy; choose another output name");
  }
  for (const Path& model : path == job.output ? std::vector<Path>{} : models_reading(path)) {
    if (!is_same_file(model, job.output))
      throw FileError(path, text("holds the weights of {} too; choose another output name", model.string()));
  }
  if (!job.overwrite) throw FileError(path, "already exists; pass --overwrite to replace it");
}

std::vector<Path> models_reading(const Path& data_file) {
  std::vector<Path> models;
  if (data_file.extension() != ".data") return models;
  for (const Path& model : fs::directory_iterator(data_file.has_parent_path() ? data_file.parent_path() : ".")) {
    try {
      if (model.extension() == ".onnx" &&
          std::ranges::contains(read_data_locations(model), data_file.filename().string()))
        models.push_back(model);
    } catch (const InputError&) {
      continue;  // it is no model
    }
  }
  return models;
}

Publishing publishing_of(const Job& job) { return {.overwrites = job.overwrite, .is_hurried = !job.verify}; }

std::vector<Path> files_of(const Job& job, const std::vector<Path>& data_files) {
  std::vector<Path> files = data_files;
  files.push_back(job.input);
  if (!job.inputs.data.empty()) files.push_back(job.inputs.data);
  return files;
}

Path check_folder_destination(const Path& folder, const Job& job, const std::vector<Path>& sources,
                              const std::function<bool(const std::string& name)>& is_own) {
  const Path real = real_folder(folder);
  for (const Path& source : sources) {
    if (source.empty()) continue;
    // A link and what it leads to are both needed.
    if (is_within(real_folder(source), real) || is_within(real_folder(fs::absolute(source).parent_path()), real))
      throw FileError(folder, "holds the input, which writing it would destroy; choose another folder");
  }
  if (!fs::exists(real)) {
    if (real.extension() == ".onnx") throw FileError(folder, "the result is a folder, so name a folder as the output");
    return real;
  }
  if (!fs::is_directory(real)) throw FileError(folder, "is a file, but the result is a folder");
  if (is_within(fs::current_path(), real))
    throw FileError(folder, "holds the working folder, and cannot be replaced while it does; name a new folder");
  for (const Path& entry : fs::directory_iterator(real)) {
    const bool is_by_product = entry.extension() == ".html" || entry.extension() == set_aside_suffix;
    if (is_own && !is_by_product && !is_own(entry.filename()))
      throw FileError(folder, text("holds '{}', which is no part of such a result; name a folder of its own",
                                   entry.filename().string()));
  }
  if (!fs::is_empty(real) && !job.overwrite)
    throw FileError(folder, "already exists; pass --overwrite to replace the result in it");
  return real;
}

std::string verification_failure(const Verification& verification, const Job& job, std::string_view advice) {
  using enum Verdict::Cause;
  if (may_publish(verification, job.require_verified)) return "";
  const Verdict verdict = verification.verdict();
  const bool was_run = verdict.differs() && verdict.cause <= Mismatch;
  const char* unmet = verdict.cause == Target ? "does not suit its target" : "falls short of what was required";
  const char* finding =
      was_run ? "fails its check against the original" : (verdict.differs() ? unmet : "could not be verified");
  return text("{}: the result {}, so nothing was written: {}{}", job.input.string(), finding, verdict.reason,
              was_run ? advice : "");
}

}  // namespace onnxsmith
