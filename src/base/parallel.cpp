#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <future>
#include <vector>

namespace onnxsmith {
namespace {

std::atomic<int> chosen_threads = 0;
thread_local bool is_worker = false;

/// The cores that this process may use, within its control group's quota.
int usable_cores() {
  cpu_set_t allowed;
  const int cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::min(cores, static_cast<int>((quota + period - 1) / period)) : cores;
}

}  // namespace

void set_thread_count(int threads) { chosen_threads = threads; }

int thread_count() {
  static const int cores = usable_cores();
  return chosen_threads > 0 ? chosen_threads.load() : cores;
}

// No pool, since a forked copy would have none of its threads.
void parallel_for(size_t count, const std::function<void(size_t)>& task) {
  const size_t workers = std::min<size_t>(thread_count(), count);
  if (workers <= 1 || is_worker) {
    for (size_t i = 0; i < count; ++i) task(i);
    return;
  }
  // A shared counter rather than split ranges keeps file access close to sequential.
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    is_worker = true;
    try {
      for (size_t i = next++; i < count; i = next++) task(i);
    } catch (...) {
      next = count;
      is_worker = false;
      throw;
    }
    is_worker = false;
  };
  std::vector<std::future<void>> others;
  for (size_t worker = 1; worker < workers; ++worker)
    others.push_back(std::async(std::launch::async | std::launch::deferred, work));
  work();
  for (auto& other : others) other.get();
}

}  // namespace onnxsmith
