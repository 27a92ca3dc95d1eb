#include "base/paths.h"

#include <algorithm>

namespace onnxsmith {

Path real_folder(const Path& path) {
  const Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  return real.has_filename() ? real : real.parent_path();
}

bool is_within(const Path& path, const Path& folder) { return std::ranges::mismatch(path, folder).in2 == folder.end(); }

bool stays_inside(const Path& name) {
  const Path plain = name.lexically_normal();
  return !plain.empty() && !plain.is_absolute() && *plain.begin() != ".." && !name.native().contains('\0');
}

}  // namespace onnxsmith
