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

namespace onnxsmith {

/// ONNX Runtime could not load or run a model.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An ONNX Runtime library, loaded on first use.
class Engine {
 public:
  /// `library` is a libonnxruntime file or a folder with one; empty means the one that comes with onnxsmith.
  explicit Engine(const Path& library = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  const std::string& version();

 private:
  friend class Session;
  void load();

  Path library_;
  const OrtApi* api_ = nullptr;
  OrtEnv* environment_ = nullptr;
  std::string version_;
};

using Feeds = std::map<std::string, Tensor>;

/// One output of a run. A sequence or a map gives all its tensors in order, and an empty optional none.
struct Output {
  std::string name;
  std::vector<Tensor> tensors;
};

/// A model loaded on the CPU.
class Session {
 public:
  enum class Level : uint8_t { Unoptimized, Default };

  Session(Engine& engine, const Path& model, Level level);
  /// From an encoded model, tuned for a single small run.
  Session(Engine& engine, const std::string& encoded);

  std::vector<Output> run(const Feeds& feeds) const;

 private:
  const OrtApi& api_;
  std::shared_ptr<OrtSession> session_;
};

}  // namespace onnxsmith
