#include "build/assembly.h"

#include <algorithm>

#include "base/digest.h"
#include "base/paths.h"
#include "base/staging.h"
#include "publish/destination.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

constexpr const char* manifest_name = "manifest.json";
constexpr const char* format_name = "onnxsmith-manifest";
constexpr int format_version = 1;

/// Its components; none when there is no manifest of ours.
Json earlier_components(const Path& folder) {
  try {
    const Json manifest =
        fs::exists(folder / manifest_name) ? read_json_object(folder / manifest_name) : Json::object();
    Json components = manifest.value("components", Json::object());
    const auto has_files = [](const Json& each) { return each.contains("files") && each["files"].is_object(); };
    const bool is_ours = manifest.value("format", Json()) == format_name && components.is_object() &&
                         std::ranges::all_of(components, has_files);
    return is_ours ? components : Json();
  } catch (const InputError&) {
    return {};
  }
}

Json entry_for(const Product& product, const Json& versions) {
  Json entry{{"files", Json::object()}, {"steps", Json::array()}};
  for (const auto& [name, file] : product.files) entry["files"][name] = file.digest;
  for (const Cache::Entry& step : product.steps) {
    entry["steps"].push_back(step.record["step"]);
    entry["steps"].back().update({{"key", step.key}, {"verification", step.record["verification"]}});
  }
  entry.update(versions);
  return entry;
}

/// A copy, since whoever edits an output must not edit the cache.
void copy_checked(const Stored& file, const Path& to, const Cache& cache) {
  fs::create_directories(to.parent_path());
  fs::copy_file(file.path, to);
  fs::permissions(to, fs::perms::owner_write, fs::perm_options::add);
  if (cache.digest(to) != file.digest) throw SilentDamage(file.path);
}

}  // namespace

bool assemble(const Assembly& assembly, const Cache& cache, bool is_dry_run, std::vector<std::string>& warnings) {
  const Path folder = real_folder(assembly.folder);
  const FileLock lock = cache.lock(digest_of_text(folder.string()));
  if (!is_dry_run) remove_abandoned_staging(folder);
  const Json earlier = earlier_components(folder);
  Json manifest{{"format", format_name},
                {"version", format_version},
                {"variant", assembly.variant},
                {"components", Json::object()}};
  Files wanted;
  for (const std::string& name : assembly.components) {
    if (!assembly.products.contains(name)) {
      if (earlier.contains(name)) manifest["components"][name] = earlier[name];
      continue;
    }
    manifest["components"][name] = entry_for(assembly.products.at(name), assembly.versions);
    for (const auto& [file, stored] : assembly.products.at(name).files) {
      if (!stays_inside(file)) refuse("'{}' would lie outside the output", file);
      if (file == manifest_name || !wanted.emplace(file, stored).second)
        refuse("two components would both write '{}'", file);
    }
  }
  // With the digests that they have now.
  std::map<std::string, std::string> outdated;
  std::map<std::string, Path> edited;
  if (!earlier.is_null()) outdated[manifest_name] = digest_of_file(folder / manifest_name);
  for (const auto& [name, component] : earlier.items()) {
    if (!assembly.products.contains(name) && manifest["components"].contains(name)) continue;
    for (const auto& [file, digest] : component["files"].items()) {
      if (!stays_inside(file) || !fs::is_regular_file(folder / file)) continue;
      const std::string found = cache.digest(folder / file);
      const bool is_changed = digest != Json(found);
      if (wanted.contains(file) || !is_changed) outdated[file] = found;
      if (wanted.contains(file) && !is_changed) continue;
      std::string fate =
          is_changed ? "is no longer built, and stays since it has been changed" : "is no longer built, and goes";
      if (wanted.contains(file)) fate = "has been changed since it was built, and is written anew";
      if (wanted.contains(file) && !assembly.overwrite) {
        edited[file] = cache.folder() / "changed" / found / Path(file).filename();
        fate += text("; the changed one is kept as {}", edited[file].string());
      }
      warnings.push_back(text("{} {}", (assembly.folder / file).string(), fate));
    }
  }
  const auto is_current = [&](const auto& entry) {
    return fs::is_regular_file(folder / entry.first) && cache.digest(folder / entry.first) == entry.second.digest;
  };
  if (!earlier.is_null() && read_json_object(folder / manifest_name) == manifest &&
      std::ranges::all_of(wanted, is_current))
    return false;
  if (is_dry_run) return true;

  Staging staging(folder);
  const Path staged = staging.path(folder.filename());
  fs::create_directories(staged);
  for (const auto& entry : wanted) {
    for (Path parent = Path(entry.first).parent_path(); !parent.empty(); parent = parent.parent_path()) {
      if (fs::is_symlink(folder / parent))
        throw FileError(folder / parent, "is a link, which a build does not write through");
    }
    if (!is_current(entry)) copy_checked(entry.second, staged / entry.first, cache);
  }
  write_json(manifest, staged / manifest_name);
  for (const auto& [name, place] : edited) {
    if (!fs::exists(place)) link_or_copy(folder / name, place);
  }
  staging.publish_folder([&](const Path& name, bool is_replaced) {
    if (!is_replaced && wanted.contains(name)) return false;
    const bool is_ours = outdated.contains(name) && outdated[name] == cache.digest(folder / name);
    if (!is_replaced) return is_ours;
    if (!is_ours && !assembly.overwrite)
      throw FileError(folder / name, "already exists, and no build wrote it; pass --overwrite to replace it");
    return true;
  });
  // Moving changes the times of linked files. Reading them now keeps the next build quick.
  for (const auto& [name, file] : wanted) cache.digest(folder / name);
  return true;
}

}  // namespace onnxsmith
