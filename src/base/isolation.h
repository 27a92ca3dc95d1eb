#pragma once

#include <functional>
#include <string>

namespace onnxsmith {

using Mailbox = std::function<void(const std::string& message)>;

struct ChildEnd {
  /// As the system does when memory runs out.
  bool was_killed = false;
  /// What ended it, if it did not return.
  std::string cause;
};

/// Runs `work` in a copy of this process, so that a crash in foreign code ends only the copy, as does half an hour
/// without a post. What it posts arrives at `receive`, in order. `work` must not throw.
ChildEnd run_isolated(const std::function<void(const Mailbox& post)>& work, const Mailbox& receive);

}  // namespace onnxsmith
