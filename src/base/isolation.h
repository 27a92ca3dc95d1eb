#pragma once

#include <functional>
#include <string>

namespace onnxsmith {

using Mailbox = std::function<void(const std::string& message)>;

/// Runs `work` in a copy of this process, so that a crash in foreign code ends only the copy. What it posts
/// arrives at `receive`, in order. Returns the signal that ended it, or 0. `work` must not throw.
int run_isolated(const std::function<void(const Mailbox& post)>& work, const Mailbox& receive);

}  // namespace onnxsmith
