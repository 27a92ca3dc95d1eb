#include "build/cache.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/digest.h"
#include "base/error.h"
#include "base/staging.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Another layout gets another folder.
constexpr const char* layout = "v1";
constexpr const char* record_file = "entry.json";

Path default_folder() {
  const auto variable = [](const char* name) { return Path(std::getenv(name) ? std::getenv(name) : ""); };
  if (!variable("ONNXSMITH_CACHE").empty()) return variable("ONNXSMITH_CACHE");
  return (variable("XDG_CACHE_HOME").empty() ? variable("HOME") / ".cache" : variable("XDG_CACHE_HOME")) / "onnxsmith";
}

/// Any folder may be named as the cache, so a file there is ours only if it is named as ours are.
bool is_named_by_digest(const Path& path) {
  const std::string name = path.filename();
  return name.size() == 32 && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

void remove_own_files(const Path& folder) {
  std::error_code absent;
  for (const Path& file : fs::directory_iterator(folder, absent)) {
    if (is_named_by_digest(file)) fs::remove(file, absent);
  }
}

}  // namespace

Cache::Cache(const Path& folder)
    : folder_(fs::absolute(folder.empty() ? default_folder() : folder)), root_(folder_ / layout) {}

Json Cache::recall(const std::string& name) const {
  try {
    const Path path = root_ / "notes" / digest_of_text(name);
    return fs::exists(path) ? read_json_object(path) : Json();
  } catch (const InputError&) {
    return {};
  }
}

void Cache::remember(const std::string& name, const Json& note) const {
  if (recall(name) == note) return;
  // A note that is half written reads as none.
  const Path path = root_ / "notes" / digest_of_text(name);
  const FileLock alone = lock("notes");
  fs::create_directories(path.parent_path());
  fs::remove(path);
  write_json(note, path);
}

std::string Cache::digest(const Path& path) const {
  const FileIdentity before = identity_of(path);
  if (const Json note = recall(before.file);
      note.is_object() && note.value("state", Json()) == before.state && note.value("digest", Json()).is_string())
    return note["digest"];
  const auto wait = before.settled - std::chrono::system_clock::now();
  const bool can_remember = wait < 50ms;
  if (can_remember) std::this_thread::sleep_for(wait);
  const std::string digest = digest_of_file(path);
  if (can_remember && identity_of(path).state == before.state)
    remember(before.file, {{"state", before.state}, {"digest", digest}});
  return digest;
}

void Cache::forget_digest(const Path& path) const { remember(identity_of(path).file, Json::object()); }

Files Cache::files_at(const Path& path) const {
  if (!fs::is_directory(path)) return {{path.filename(), {path, digest(path)}}};
  Files files;
  for (auto entry = fs::recursive_directory_iterator(path, fs::directory_options::follow_directory_symlink);
       entry != end(entry); ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      files[entry->path().lexically_relative(path)] = {entry->path(), digest(entry->path())};
    }
  }
  return files;
}

bool Cache::has(const std::string& key) const { return fs::exists(entry_folder(key)); }

std::optional<Cache::Entry> Cache::read(const std::string& key) const {
  const Path folder = entry_folder(key);
  if (!fs::exists(folder / record_file)) return std::nullopt;
  try {
    Json stored = read_json_object(folder / record_file);
    const Json seal = stored["seal"];
    stored.erase("seal");
    if (seal != digest_of_text(key + json_text(stored))) return std::nullopt;
    Entry entry{key, stored["record"]};
    for (const auto& [name, wanted] : stored["files"].items()) {
      const Path path = folder / "files" / name;
      if (wanted != Json(digest(path))) return std::nullopt;
      entry.files[name] = {path, wanted};
    }
    return entry;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<Cache::Entry> Cache::find(const std::string& key) const {
  auto entry = read(key);
  std::error_code read_only;
  if (entry) fs::last_write_time(entry_folder(key), fs::file_time_type::clock::now(), read_only);
  return entry;
}

void Cache::discard(const std::string& key) const { fs::remove_all(entry_folder(key)); }

Cache::Entry Cache::find_or_make(const std::string& key, const std::function<Json(const Path&)>& make) const {
  const FileLock alone = lock(key);
  if (auto entry = find(key)) return *std::move(entry);
  discard(key);
  Staging staging(entry_folder(key));
  const Path staged = staging.path(key);
  fs::create_directories(staged);
  Json stored{{"record", make(staged / "files")}, {"files", Json::object()}};
  for (const auto& [name, file] : files_at(staged / "files")) stored["files"][name] = file.digest;
  stored["seal"] = digest_of_text(key + json_text(stored));
  write_json(stored, staged / record_file);
  // An entry that a power cut spoils is noticed by its digests.
  staging.publish_folder({}, {.is_hurried = true});
  auto entry = find(key);
  if (!entry) throw FileError(entry_folder(key), "what was written there does not read back the same");
  return *std::move(entry);
}

FileLock Cache::use() const { return lock_file(root_ / "in-use", LockMode::Shared); }

std::vector<Cache::Listing> Cache::list(bool checks) const {
  std::vector<Listing> all;
  std::error_code absent;
  for (const Path& folder : fs::directory_iterator(root_ / "entries", absent)) {
    if (!is_named_by_digest(folder)) continue;
    const std::chrono::duration<double, std::chrono::days::period> age =
        fs::file_time_type::clock::now() - fs::last_write_time(folder);
    Listing& listing = all.emplace_back(folder.filename(), "", 0, age.count(), checks && !read(folder.filename()));
    for (const auto& file : fs::recursive_directory_iterator(folder, absent))
      listing.bytes += file.is_regular_file() ? file.file_size() : 0;
    try {
      listing.label = read_json_object(folder / record_file).at("record").at("label");
    } catch (const std::exception&) {
      listing.is_damaged = true;
    }
  }
  std::ranges::sort(all, {}, &Listing::days_unused);
  return all;
}

std::vector<Cache::Listing> Cache::prune(double days, uint64_t bytes) const {
  if (!fs::exists(root_)) return {};
  const FileLock alone = lock_file(root_ / "in-use", LockMode::ExclusiveIfFree);
  if (!alone) throw FileError(root_, "a build is using this cache; try again when it has ended");
  std::vector<Listing> removed;
  uint64_t total = 0;
  for (const Listing& listing : list(true)) {
    total += listing.is_damaged ? 0 : listing.bytes;
    if (!listing.is_damaged && listing.days_unused < days && total <= bytes) continue;
    discard(listing.key);
    removed.push_back(listing);
  }
  std::error_code absent;
  for (const Path& folder : fs::directory_iterator(root_ / "entries", absent)) {
    if (folder.filename().string().starts_with(".onnxsmith-")) fs::remove_all(folder);
  }
  remove_own_files(root_ / "locks");
  if (bytes == 0 || !removed.empty()) remove_own_files(root_ / "notes");
  return removed;
}

}  // namespace onnxsmith
