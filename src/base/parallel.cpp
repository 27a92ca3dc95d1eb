#include "base/parallel.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace onnxsmith {
namespace {

std::atomic<int> chosen_threads = 0;
const pid_t first_process = ::getpid();

/// A forked copy has none of the pool's threads.
void on_own_threads(int workers, size_t count, const std::function<void(size_t)>& task) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) task(i);
  };
  std::vector<std::future<void>> others;
  for (int worker = 1; worker < workers; ++worker)
    others.push_back(std::async(std::launch::async | std::launch::deferred, work));
  work();
  for (auto& other : others) other.get();
}

}  // namespace

void set_thread_count(int threads) { chosen_threads = threads; }

int thread_count() { return chosen_threads > 0 ? chosen_threads.load() : tbb::info::default_concurrency(); }

void parallel_for(size_t count, const std::function<void(size_t)>& task) {
  const auto workers = static_cast<int>(std::min<size_t>(thread_count(), count));
  if (workers <= 1) {
    for (size_t i = 0; i < count; ++i) task(i);
    return;
  }
  if (::getpid() != first_process) return on_own_threads(workers, count, task);
  // A shared counter rather than split ranges keeps file access close to sequential.
  std::atomic<size_t> next = 0;
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, workers);
  tbb::task_arena(workers).execute([&] {
    tbb::task_group group;
    for (int worker = 0; worker < workers; ++worker) {
      group.run([&] {
        for (size_t i = next++; i < count && !tbb::is_current_task_group_canceling(); i = next++) task(i);
      });
    }
    group.wait();
  });
}

}  // namespace onnxsmith
