#include "runtime/installed.h"

#include <algorithm>
#include <cstdlib>

#include "base/text.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

std::vector<Path> package_folders(const Path& runtime) {
  std::vector<Path> folders;
  if (runtime.parent_path().filename() == "capi") folders.push_back(runtime.parent_path().parent_path().parent_path());
  const char* listed = std::getenv("ONNXSMITH_PACKAGES");  // NOLINT(concurrency-mt-unsafe): nothing sets one
  for (const std::string& folder : split(listed ? listed : "", ":")) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

Path find_library(const Path& runtime, const std::vector<Path>& packages, const std::string& prefix) {
  for (const Path& folder : package_folders(runtime)) {
    for (const Path& package : packages) {
      std::error_code ignored;
      std::vector<Path> found;
      for (const auto& entry : fs::directory_iterator(folder / package, ignored)) {
        if (entry.path().filename().string().starts_with(prefix)) found.push_back(entry.path());
      }
      if (!found.empty()) return fs::absolute(std::ranges::min(found));
    }
  }
  return {};
}

}  // namespace

Path installed_runtime(RuntimeVersion meant_for) {
  constexpr int bundled = 24;
  const std::string prefix = "libonnxruntime.so.1.";
  const Path library = find_library({}, {"onnxruntime/capi"}, prefix);
  if (library.empty()) return {};
  const auto minor = parse_integer(split(library.filename().string().substr(prefix.size()), ".")[0]);
  return minor.value_or(0) >= std::min(bundled, meant_for.minor) ? library : Path();
}

Path installed_plugin(const std::string& provider, const Path& runtime) {
  if (provider.empty() || provider.contains('/')) return {};
  return find_library(runtime, {"onnxruntime_ep_" + provider, "onnxruntime_" + provider},
                      "libonnxruntime_providers_" + provider);
}

Path installed_openvino(const Path& runtime) { return find_library(runtime, {"openvino/libs"}, "libopenvino_c.so"); }

}  // namespace onnxsmith
