#include "io/external_files.h"

#include <ranges>

#include "base/error.h"
#include "base/links.h"
#include "base/paths.h"

namespace onnxsmith {

namespace fs = std::filesystem;

ExternalFiles::ExternalFiles(const Path& model_path, Mode mode)
    : mode_(mode),
      folder_(fs::weakly_canonical(fs::absolute(model_path).parent_path())),
      linked_folder_(fs::weakly_canonical(fs::absolute(model_path)).parent_path()) {}

std::shared_ptr<const File> ExternalFiles::open(const std::string& location) {
  if (const auto known = files_.find(location); known != files_.end()) return known->second;
  const Path relative = Path(location).lexically_normal();
  if (location.empty() || location.contains('\0')) refuse("its external data has no usable location");
  if (!stays_inside(relative)) {
    refuse("its external data '{}' lies outside the model's folder", location);
  }
  if (mode_ == Mode::ListOnly) return files_[location];
  std::error_code error;
  Path path = folder_ / relative;
  if (!fs::exists(path, error) && fs::exists(linked_folder_ / relative, error)) path = linked_folder_ / relative;
  const Path real = fs::canonical(path, error);
  if (error) refuse("its external data file '{}' is missing; it belongs in {}", location, folder_.string());
  if (leads_outside(real, folder_) && leads_outside(real, linked_folder_)) {
    refuse("its external data '{}' is a link to {}, outside the model's folder", location, real.string());
  }
  if (!fs::is_regular_file(real, error)) refuse("its external data '{}' is not a file", location);
  return files_[location] = File::open(path);
}

std::vector<Path> ExternalFiles::opened() const {
  std::vector<Path> paths;
  for (const auto& [location, file] : files_) {
    if (file) paths.emplace_back(file->name());
  }
  return paths;
}

std::vector<std::string> ExternalFiles::locations() const {
  return files_ | std::views::keys | std::ranges::to<std::vector>();
}

}  // namespace onnxsmith
