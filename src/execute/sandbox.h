#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/diagnostic.h"
#include "base/progress.h"

namespace onnxsmith {

/// The memory that running a model may take.
struct MemoryLimit {
  /// Half of what is available when the user names none.
  std::optional<uint64_t> chosen;

  uint64_t bytes() const;
};

/// How work in a sandbox ended.
struct Ending {
  /// What the work returned, if it did.
  std::optional<std::string> answer;
  /// What it last saved on the way.
  std::optional<std::string> interim;
  /// Without an answer: the lack of memory, or the name of the signal.
  Diagnostic cause;

  /// The same as a sentence, in which `subject` is what crashes that version of the runtime.
  Diagnostic failure(std::string_view subject, std::string_view version) const;
};

/// Does `work` in a copy of this process: ONNX Runtime divides by zero or overruns buffers on some inputs, and may
/// run out of memory, and none of that should end the job. The copy may change models as it likes. A limit that the
/// user chose is enforced. What `work` throws is thrown here.
Ending run_in_sandbox(const std::function<std::string(const Progress&)>& work, const MemoryLimit& limit,
                      const Progress& progress);

using SaveInterim = std::function<void(std::string)>;
/// The same for work that saves what it has found so far.
Ending run_in_sandbox(const std::function<std::string(const Progress&, const SaveInterim&)>& work,
                      const MemoryLimit& limit, const Progress& progress);

}  // namespace onnxsmith
