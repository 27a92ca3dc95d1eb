#pragma once

#include "runtime/runtime.h"

namespace onnxsmith {

/// A model in OpenVINO itself, which reads ONNX its own way. It runs on the CPU, in fp32.
class OpenVinoModel {
 public:
  /// `library` is its C library. Failures are thrown as RunError.
  OpenVinoModel(const Path& library, const Path& model);

  /// Adds the time that OpenVINO took to `seconds`.
  std::vector<Output> run(const Feeds& feeds, double& seconds) const;

 private:
  using Handle = std::shared_ptr<void>;

  template <class... Args>
  void call(const char* function, Args... args) const;
  template <class... Args>
  Handle make(const char* release, const char* function, Args... args) const;
  void* symbol(const char* name) const;
  Handle to_openvino(const Tensor& tensor) const;
  Tensor from_openvino(void* tensor) const;

  void* library_;
  std::vector<std::string> outputs_;
  Handle core_;
  Handle compiled_;
  Handle request_;
};

}  // namespace onnxsmith
