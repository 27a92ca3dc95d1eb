#pragma once

#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "tensor/tensor.h"

struct OrtApi;
struct OrtEnv;
struct OrtSession;
struct OrtValue;

namespace onnxsmith {

/// ONNX Runtime could not load or run a model.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// The message without the file and the runtime's own source lines.
  std::string cause() const;
  /// Whether the model is valid, but a node has no kernel.
  bool lacks_kernel() const;
  /// Whether the runtime does not know an operator at all.
  bool lacks_operator() const;
  /// Whether it gave one buffer to two tensors whose axes have one name, but not one size.
  bool mixes_up_buffers() const;
};

/// The libonnxruntime file that the user means by a file or a folder.
Path find_runtime_library(const Path& given);
/// From an ONNXTensorElementDataType.
ElementType element_type_from_runtime(int number);

/// An ONNX Runtime library, loaded on first use.
class Runtime {
 public:
  /// `library` is a libonnxruntime file or a folder with one; empty means the one that comes with onnxsmith.
  explicit Runtime(const Path& library = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  const std::string& version();
  /// Whether the library was built with this provider, such as "CUDAExecutionProvider".
  bool has_provider(std::string_view provider);
  /// Why a provider that the library has cannot be used, as for want of a driver; empty when it can.
  std::string why_provider_fails(const std::string& provider);

 private:
  friend class Session;
  /// Loads the library.
  const OrtApi& api();

  Path library_ = "libonnxruntime.so.1";
  const OrtApi* api_ = nullptr;
  std::shared_ptr<OrtEnv> environment_;
  std::string version_;
};

/// The parts of a sequence or a map are named as io/containers.h says.
using Feeds = std::map<std::string, Tensor>;

struct SelectionRecord;

/// One output of a run. A sequence or a map gives all its tensors in order, and an empty optional none.
struct Output {
  std::string name;
  std::vector<Tensor> tensors;
  /// A check has added it, for a selection inside the model or for its scores.
  bool is_inner = false;
  std::shared_ptr<const SelectionRecord> selection;
};

/// A loaded model. A failed allocation is thrown as std::bad_alloc.
class Session {
 public:
  /// Of the runtime's own optimizations. The basic ones are those that every provider gets.
  enum class Level : uint8_t { Unoptimized, Basic, Default };

  enum class Threads : uint8_t { One, All };

  /// On the CPU, unless another provider is named, which `why_provider_fails` has let pass. One that `is_timed` keeps
  /// its buffers between runs, as a user's does.
  Session(Runtime& runtime, const Path& model, Level level, const std::string& provider = "", bool is_timed = false);
  /// From an encoded model, for a single run. With one thread, results do not depend on the thread count.
  Session(Runtime& runtime, const std::string& encoded, Threads threads = Threads::One,
          Level level = Level::Unoptimized);

  /// Feeds this input in every run.
  void hold(const std::string& input, const Tensor& tensor);
  std::vector<Output> run(const Feeds& feeds) const;
  /// In the runtime, over all runs so far.
  double seconds() const { return seconds_; }

 private:
  const OrtApi& api_;
  std::shared_ptr<OrtSession> session_;
  std::map<std::string, std::shared_ptr<OrtValue>> held_;
  mutable double seconds_ = 0;
};

}  // namespace onnxsmith
