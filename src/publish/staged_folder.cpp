#include "publish/staged_folder.h"

#include <algorithm>
#include <ranges>

#include "base/digest.h"
#include "base/error.h"
#include "publish/destination.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

bool is_model_file(const Path& name) { return name.extension() == ".onnx" || name.string().ends_with(".onnx.data"); }

bool have_same_bytes(const Path& a, const Path& b) {
  return fs::is_regular_file(a) && fs::is_regular_file(b) && fs::file_size(a) == fs::file_size(b) &&
         digest_of_file(a) == digest_of_file(b);
}

}  // namespace

StagedFolder::StagedFolder(const Path& destination, Options options)
    : options_(std::move(options)), staging_(destination) {}

Signature StagedFolder::signature(const Path& name) const {
  return signature_of(staging_.destination() / name, options_.writer, name);
}

Path StagedFolder::staying_reader(const Path& name, const Files& files) const {
  for (const Path& model : models_reading(staging_.destination() / name)) {
    const Path reader = name.parent_path() / model.filename();
    if (!files.contains(reader) && (options_.is_partial || signature(reader) != Signature::Intact)) return model;
  }
  return {};
}

std::vector<Path> StagedFolder::check_ahead(const Files& files) const {
  const Path& folder = staging_.destination();
  const auto is_taken = [&](const Path& name) {
    std::error_code not_a_folder;
    return fs::exists(fs::symlink_status(folder / name, not_a_folder));
  };
  const auto taken = files | std::views::keys | std::views::filter(is_taken) | std::ranges::to<std::vector>();
  // A copy, a clone or an older release's output has no signatures, and is known by its models.
  const bool holds_result = options_.is_own || std::ranges::any_of(taken, [&](const Path& name) {
                              return is_model_file(name) || signature(name) != Signature::None;
                            });
  std::vector<Path> users;
  for (const Path& name : taken) {
    const bool is_intact = signature(name) == Signature::Intact;
    if (!options_.publishing.overwrites && !(options_.replaces_own && is_intact))
      throw FileError(folder / name, "already exists; choose another folder, or pass --overwrite to replace it");
    if (const Path reader = staying_reader(name, files); !reader.empty())
      throw FileError(folder / name, text("holds the weights of {} too; choose another folder", reader.string()));
    if (is_intact || is_model_file(name) || have_same_bytes(folder / name, files.at(name))) continue;
    if (!holds_result || !fs::is_regular_file(folder / name))
      throw FileError(folder / name,
                      "is not from an earlier run, and the result has a file of that name; move it away, "
                      "or choose another folder");
    users.push_back(name);
  }
  return users;
}

std::string StagedFolder::set_aside(const Path& name) const {
  const Path& folder = staging_.destination();
  Path aside = name;
  while (fs::exists(fs::symlink_status(folder / aside)) || fs::exists(path() / aside)) aside += set_aside_suffix;
  link_or_copy(folder / name, path() / aside);
  return text("{} may be yours, and is kept as {}", (folder / name).string(), aside.filename().string());
}

std::vector<std::string> StagedFolder::publish() {
  const Path& folder = staging_.destination();
  fs::create_directories(path());
  Files files;
  for (const auto& entry : fs::recursive_directory_iterator(path())) {
    if (entry.is_regular_file()) files[entry.path().lexically_relative(path())] = entry;
  }
  for (const auto& [name, file] : files) sign_file(file, options_.writer, name);
  std::vector<std::string> warnings;
  std::vector<std::string> left;
  const FileGoes goes = [&](const Path& name, bool is_replaced) {
    if (is_replaced) return true;
    const bool is_own_kind = options_.is_own && options_.is_own(*name.begin());
    // A client would read such a file with the new models, as it does a chat template.
    const bool is_setting =
        is_own_kind && (name.extension() == ".json" || name.extension() == ".jinja") && !name.has_parent_path();
    if (options_.is_partial && !is_setting) return false;
    if (signature(name) == Signature::Intact && staying_reader(name, files).empty()) {
      if (name.extension() == ".onnx" && !options_.is_own)
        warnings.push_back(text("{} was part of the earlier result, and is removed", (folder / name).string()));
      return true;
    }
    if (is_setting) warnings.push_back(set_aside(name));
    if (!is_setting && (is_own_kind || signature(name) == Signature::Edited)) left.push_back(name);
    return is_setting;
  };
  const bool may_replace = options_.publishing.overwrites || options_.replaces_own;
  Publishing how = options_.publishing;
  how.check = [&] {
    for (const Path& name : may_replace ? check_ahead(files) : std::vector<Path>{}) warnings.push_back(set_aside(name));
  };
  staging_.publish_folder(may_replace ? goes : FileGoes{}, how);
  if (!left.empty()) {
    warnings.push_back(text("{}{} is no part of this result, and was left since it may be yours",
                            (folder / std::ranges::min(left)).string(),
                            left.size() == 1 ? "" : text(", like {} more,", left.size() - 1)));
  }
  return warnings;
}

}  // namespace onnxsmith
