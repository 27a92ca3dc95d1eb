#include "base/memory.h"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>

namespace onnxsmith {
namespace {

/// The number after `label` in one of the kernel's reports, or its first number when the label is empty.
std::optional<uint64_t> reported(const char* path, const std::string& label = "") {
  std::ifstream report(path);
  for (std::string word; !label.empty() && report >> word && word != label;) {
  }
  uint64_t number = 0;
  return report >> number ? std::optional(number) : std::nullopt;
}

constexpr uint64_t kibibyte = 1024;

uint64_t reused_up_to = 0;

}  // namespace

uint64_t available_memory() {
  constexpr uint64_t if_unreported = uint64_t{8} << 20U;
  return std::min({reported("/proc/meminfo", "MemAvailable:").value_or(if_unreported) * kibibyte,
                   reported("/sys/fs/cgroup/memory.max").value_or(UINT64_MAX),
                   reported("/sys/fs/cgroup/memory/memory.limit_in_bytes").value_or(UINT64_MAX)});
}

uint64_t resident_memory() { return reported("/proc/self/status", "VmRSS:").value_or(0) * kibibyte; }

void map_large_blocks() { ::mallopt(M_MMAP_THRESHOLD, kibibyte * kibibyte); }

void reuse_freed_memory(uint64_t bytes) {
  reused_up_to = bytes;
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, static_cast<int>(std::min<uint64_t>(bytes, INT32_MAX)));
}

HeapTrimmer::HeapTrimmer() {
  if (reused_up_to == 0 || resident_memory() > reused_up_to) ::malloc_trim(0);
}

void HeapTrimmer::end_round() {
  constexpr uint64_t slack = uint64_t{8} << 20U;
  if (needed_ == 0) {
    needed_ = resident_memory();
  } else if (resident_memory() > std::max(needed_ + slack, reused_up_to)) {
    ::malloc_trim(0);
    needed_ = 0;
  }
}

void limit_growth(uint64_t bytes) {
  rlimit limit{};
  const auto used = reported("/proc/self/status", "VmData:");
  if (!used || ::getrlimit(RLIMIT_DATA, &limit) != 0) return;
  limit.rlim_cur = std::min<uint64_t>(limit.rlim_cur, *used * kibibyte + bytes);
  ::setrlimit(RLIMIT_DATA, &limit);
}

}  // namespace onnxsmith
