#include "target/runtime_version.h"
#include <algorithm>
#include <array>
#include "base/error.h"

namespace onnxsmith {
namespace {

struct Release {
  int minor;
  int64_t opset;
  int64_t ir_version;
};

/// The releases that raised a limit. Later ones are taken to load whatever the model already has.
constexpr auto releases = std::to_array<Release>({{10, 15, 8},
                                                  {11, 16, 8},
                                                  {12, 17, 8},
                                                  {14, 18, 8},
                                                  {15, 18, 9},
                                                  {16, 19, 9},
                                                  {17, 20, 9},
                                                  {18, 21, 10},
                                                  {21, 22, 10},
                                                  {23, 23, 11},
                                                  {24, 25, 13},
                                                  {25, 26, 13},
                                                  {27, INT64_MAX, INT64_MAX}});

const Release& release_of(int minor) { return *(std::ranges::upper_bound(releases, minor, {}, &Release::minor) - 1); }

}  // namespace

RuntimeVersion RuntimeVersion::parse(std::string_view typed) {
  const auto parts = split(trim(typed).substr(trim(typed).starts_with('v') ? 1 : 0), ".");
  const auto minor = parts.size() >= 2 && parts[0] == "1" ? parse_integer(parts[1]) : std::nullopt;
  if (!minor || *minor > RuntimeVersion{}.minor) refuse("--runtime-version: '{}' is not a version such as 1.17", typed);
  if (*minor < releases[0].minor) refuse("--runtime-version: 1.{} is the oldest that is supported", releases[0].minor);
  return {static_cast<int>(*minor)};
}

int64_t RuntimeVersion::newest_opset() const { return release_of(minor).opset; }
int64_t RuntimeVersion::newest_ir_version() const { return release_of(minor).ir_version; }

}  // namespace onnxsmith
