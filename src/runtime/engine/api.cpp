#include "api.h"

#include <dlfcn.h>

#include <algorithm>
#include <cctype>

namespace onnxsmith::ort {

const OrtApiBase* load_library(const std::string& name) {
  void* library = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Engine::Error(std::string("cannot load ONNX Runtime: ") + ::dlerror());
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(::dlsym(library, "OrtGetApiBase"));
  return entry ? entry() : nullptr;
}

std::string short_name(std::string provider) {
  std::transform(provider.begin(), provider.end(), provider.begin(), [](unsigned char c) { return std::tolower(c); });
  return provider.substr(0, provider.find("executionprovider"));
}

std::vector<std::string> providers(const OrtApi& api) {
  char** names = nullptr;
  int count = 0;
  check(api, api.GetAvailableProviders(&names, &count));
  std::vector<std::string> available(names, names + count);
  check(api, api.ReleaseAvailableProviders(names, count));
  return available;
}

std::string require_provider(const OrtApi& api, const std::string& wanted) {
  std::string listed;
  for (const std::string& name : providers(api)) {
    if (short_name(name) == short_name(wanted)) return name;
    listed += (listed.empty() ? "" : ", ") + short_name(name);
  }
  throw Engine::Error("this ONNX Runtime has no provider '" + wanted + "', only " + listed);
}

static void append_provider(const OrtApi& api, OrtSessionOptions* session, const Engine::Options& engine,
                            bool has_graphs) {
  if (engine.provider == "cpu") return;
  auto settings = engine.provider_options;
  if (engine.provider == "cuda" || engine.provider == "dml" || engine.device_id != 0)
    settings.emplace("device_id", std::to_string(engine.device_id));
  // The arena would otherwise double, which several large models cannot afford.
  if (engine.provider == "cuda") settings.emplace("arena_extend_strategy", "kSameAsRequested");
  if (has_graphs) settings["enable_cuda_graph"] = "1";
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : settings) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  if (engine.provider != "cuda") {
    if (engine.provider == "dml") check(api, api.DisableMemPattern(session));
    const std::string name = require_provider(api, engine.provider);
    return check(
        api, api.SessionOptionsAppendExecutionProvider(session, name.c_str(), keys.data(), values.data(), keys.size()));
  }
  const auto cuda = make(api, api.ReleaseCUDAProviderOptions, api.CreateCUDAProviderOptions);
  check(api, api.UpdateCUDAProviderOptions(cuda.get(), keys.data(), values.data(), keys.size()));
  if (engine.stream)
    check(api, api.UpdateCUDAProviderOptionsWithValue(cuda.get(), "user_compute_stream", engine.stream));
  check(api, api.SessionOptionsAppendExecutionProvider_CUDA_V2(session, cuda.get()));
}

std::string take_string(const OrtApi& api, const std::function<char*(OrtAllocator*)>& get) {
  auto* allocator = call<OrtAllocator*>(api, api.GetAllocatorWithDefaultOptions);
  char* characters = get(allocator);
  std::string copy = characters;
  check(api, api.AllocatorFree(allocator, characters));
  return copy;
}

Owned<OrtSessionOptions> session_options(const OrtApi& api, const Engine::Options& engine, bool has_graphs) {
  auto settings = make(api, api.ReleaseSessionOptions, api.CreateSessionOptions);
  check(api, api.SetIntraOpNumThreads(settings.get(), engine.threads));
  // Failures are thrown, and need not be logged as well.
  check(api, api.SetSessionLogSeverityLevel(settings.get(), ORT_LOGGING_LEVEL_FATAL));
  if (!engine.spins) check(api, api.AddSessionConfigEntry(settings.get(), "session.force_spinning_stop", "1"));
  append_provider(api, settings.get(), engine, has_graphs);
  return settings;
}

}  // namespace onnxsmith::ort
