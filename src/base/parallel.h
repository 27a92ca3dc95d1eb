#pragma once

#include <cstddef>
#include <functional>

namespace onnxsmith {

/// Limits the threads of this process; 0 means one per core.
void set_thread_count(int threads);
int thread_count();

/// Calls `task(i)` for each i below `count`, starting them in order, and rethrows the first failure.
void parallel_for(size_t count, const std::function<void(size_t)>& task);

}  // namespace onnxsmith
