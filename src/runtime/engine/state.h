#pragma once

// This folder is installed as source, and built by the user's compiler. So it is C++17, and includes nothing else of
// ours.

#include <onnxruntime_c_api.h>
#include <onnxsmith/engine.h>

#include <algorithm>
#include <functional>

namespace onnxsmith {
namespace ort {

template <class T>
using Owned = std::unique_ptr<T, std::function<void(T*)>>;

inline void check(const OrtApi& api, OrtStatus* status) {
  if (status == nullptr) return;
  const std::string message = api.GetErrorMessage(status);
  api.ReleaseStatus(status);
  throw Engine::Error(message);
}

/// Calls a function of the C API that returns its result through its last parameter.
template <class Result, class Function, class... Args>
Result call(const OrtApi& api, Function function, Args... args) {
  Result result{};
  check(api, function(args..., &result));
  return result;
}

template <class T, class Function, class... Args>
Owned<T> make(const OrtApi& api, void (*release)(T*), Function function, Args... args) {
  return {call<T*>(api, function, args...), release};
}

inline Engine::Shape shape_in(const OrtApi& api, const OrtTensorTypeAndShapeInfo* info) {
  Engine::Shape shape(call<size_t>(api, api.GetDimensionsCount, info));
  check(api, api.GetDimensions(info, shape.data(), shape.size()));
  return shape;
}

}  // namespace ort

struct Engine::State {
  Options options;
  const OrtApi& api;
  ort::Owned<OrtEnv> environment;
  std::map<std::string, std::unique_ptr<Model>> models;
};

struct Engine::Model::State {
  /// Where tensors are, and what allocates there.
  struct Place {
    ort::Owned<OrtMemoryInfo> info;
    ort::Owned<OrtAllocator> allocator;
  };

  const Place& place(Memory memory);

  const OrtApi& api;
  const Options& engine;
  ModelOptions options;
  ort::Owned<OrtSession> session;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<Memory, Place> places;
  int graph_count = 0;
  bool uses_graphs = true;
  /// Last, since they hold memory of the allocators.
  std::map<std::pair<Memory, Shapes>, std::unique_ptr<Binding>> bindings;
};

struct Engine::Binding::State {
  struct Slot {
    Buffer buffer;
    bool is_input = false;
    bool has_shape = false;
    /// The runtime allocates it in every run.
    bool varies = false;
    /// The runtime chose its shape.
    bool is_learned = false;
    ort::Owned<OrtValue> value;
  };

  Slot& slot(const std::string& name);
  void bind(const std::string& name, Slot& slot, ort::Owned<OrtValue> value) const;
  void allocate(const std::string& name, Slot& slot);
  void execute(int id) const;
  void learn_outputs();
  void learn_again();

  Model::State& model;
  Memory memory;
  int graph_id = -1;
  bool is_captured = false;
  std::map<std::string, Slot> slots;
  ort::Owned<OrtIoBinding> binding;
};

}  // namespace onnxsmith
