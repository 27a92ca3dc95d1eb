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

/// What came of running a tiny model on a provider.
struct ProviderState {
  /// Why it cannot be used, as for want of a driver; empty when it can.
  std::string failure;
  /// Otherwise it places nodes and runs, and gives wrong sums.
  bool computes = true;
  /// The CPU stands in for its device, so times say nothing.
  bool is_simulated = false;
};

/// What a provider has left to the CPU.
struct Fallbacks {
  /// One for each node that takes or gives floats.
  std::vector<std::string> operators;
  /// Nodes that copy between the CPU and the device.
  int64_t copies = 0;
};

class Packer;
void pack(Packer& packer, Fallbacks& fallbacks);

/// An ONNX Runtime library, loaded on first use.
class Runtime {
 public:
  /// `library` is a libonnxruntime file or a folder with one; empty means the one that comes with onnxsmith.
  explicit Runtime(const Path& library = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  const std::string& version();
  /// Whether the library was built with this provider, such as "CUDAExecutionProvider", or the user has installed it.
  bool has_provider(std::string_view provider);
  /// For one that it has. It is tried once, in a child process.
  const ProviderState& try_provider(const std::string& provider);

 private:
  friend class Session;
  /// Loads the library.
  const OrtApi& api();
  Path plugin_for(std::string_view provider);
  /// OpenVINO is run by its own library, where that is installed.
  Path openvino_for(std::string_view provider) const;
  ProviderState try_here(const std::string& provider);

  Path library_ = "libonnxruntime.so.1";
  const OrtApi* api_ = nullptr;
  std::shared_ptr<OrtEnv> environment_;
  std::string version_;
  std::map<std::string, ProviderState> tried_;
};

/// The parts of a sequence or a map are named as io/containers.h says.
using Feeds = std::map<std::string, Tensor>;

struct SelectionRecord;
class OpenVinoModel;
class Staging;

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

  /// On the CPU, unless another provider is named, which `try_provider` has let pass. Only a child process may name
  /// one. A session that `is_timed` keeps its buffers between runs, as a user's does.
  Session(Runtime& runtime, const Path& model, Level level, const std::string& provider = "", bool is_timed = false);
  /// From an encoded model, for a single run. With one thread, results do not depend on the thread count.
  Session(Runtime& runtime, const std::string& encoded, Threads threads = Threads::One,
          Level level = Level::Unoptimized);

  /// Feeds this input in every run.
  void hold(const std::string& input, const Tensor& tensor);
  std::vector<Output> run(const Feeds& feeds) const;
  /// In the runtime, over all runs so far.
  double seconds() const { return seconds_; }
  /// In the runs so far, on a provider and untimed. It can be asked once.
  Fallbacks fallbacks();

 private:
  const OrtApi& api_;
  std::shared_ptr<Staging> trace_;
  std::shared_ptr<OrtSession> session_;
  /// In the place of `session_`.
  std::shared_ptr<OpenVinoModel> openvino_;
  std::map<std::string, std::shared_ptr<OrtValue>> held_;
  mutable double seconds_ = 0;
};

}  // namespace onnxsmith
