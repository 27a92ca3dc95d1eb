#pragma once

// This folder is installed as source, and built by the user's compiler. So it is C++17, and includes nothing else of
// ours.

#include <onnxruntime_c_api.h>
#include <onnxsmith/engine.h>

#include <functional>

namespace onnxsmith::ort {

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

/// Null for a library that is not ONNX Runtime.
const OrtApiBase* load_library(const std::string& name);

/// Those that the library was built with, by its own names.
std::vector<std::string> providers(const OrtApi& api);
/// "CUDAExecutionProvider" and "CUDA" are "cuda".
std::string short_name(std::string provider);
/// Returns the runtime's own name for it.
std::string require_provider(const OrtApi& api, const std::string& wanted);

/// The first release whose plugins and their functions are as we use them.
constexpr uint32_t plugin_api_version = 23;
/// Makes the plugin's devices known, unless they are. Refuses a plugin without a device for the provider.
void register_plugin(const OrtApi& api, OrtEnv* environment, const Engine::Options& engine);
/// Whether a registered plugin has no device but the CPU.
bool is_on_cpu(const OrtApi& api, OrtEnv* environment, const std::string& provider);

/// Copies and frees the string that `get` allocates.
std::string take_string(const OrtApi& api, const std::function<char*(OrtAllocator*)>& get);

/// For a session on the engine's provider, device and stream.
Owned<OrtSessionOptions> session_options(const OrtApi& api, OrtEnv* environment, const Engine::Options& engine,
                                         bool has_graphs);

}  // namespace onnxsmith::ort
