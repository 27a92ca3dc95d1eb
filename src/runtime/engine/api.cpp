#include "api.h"

#include <dlfcn.h>

#include <algorithm>
#include <cctype>
#include <iterator>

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

#if ORT_API_VERSION >= 23

static bool is_cpu(const OrtApi& api, const OrtEpDevice* device) {
  return api.HardwareDevice_Type(api.EpDevice_Device(device)) == OrtHardwareDeviceType_CPU;
}

/// The CPU comes last.
static std::vector<const OrtEpDevice*> devices_of(const OrtApi& api, OrtEnv* environment, const std::string& provider) {
  const OrtEpDevice* const* all = nullptr;
  size_t count = 0;
  check(api, api.GetEpDevices(environment, &all, &count));
  std::vector<const OrtEpDevice*> devices;
  std::copy_if(all, all + count, std::back_inserter(devices),
               [&](const OrtEpDevice* each) { return short_name(api.EpDevice_EpName(each)) == provider; });
  std::stable_partition(devices.begin(), devices.end(), [&](const OrtEpDevice* each) { return !is_cpu(api, each); });
  return devices;
}

void register_plugin(const OrtApi& api, OrtEnv* environment, const Engine::Options& engine) {
  if (!devices_of(api, environment, engine.provider).empty()) return;
  // Some plugins name their provider after the registration.
  std::string name = engine.provider == "qnn" ? "QNN" : (engine.provider == "openvino" ? "OpenVINO" : engine.provider);
  name += "ExecutionProvider";
  check(api, api.RegisterExecutionProviderLibrary(environment, name.c_str(), engine.plugin.c_str()));
  if (!devices_of(api, environment, engine.provider).empty()) return;
  check(api, api.UnregisterExecutionProviderLibrary(environment, name.c_str()));
  throw Engine::Error(engine.plugin + " finds no device for the provider '" + engine.provider + "'");
}

bool is_on_cpu(const OrtApi& api, OrtEnv* environment, const std::string& provider) {
  return is_cpu(api, devices_of(api, environment, provider).at(0));
}

static void append_plugin(const OrtApi& api, OrtEnv* environment, OrtSessionOptions* session,
                          const Engine::Options& engine, const std::vector<const char*>& keys,
                          const std::vector<const char*>& values) {
  register_plugin(api, environment, engine);
  const auto devices = devices_of(api, environment, engine.provider);
  if (engine.device_id < 0 || static_cast<size_t>(engine.device_id) >= devices.size())
    throw Engine::Error("the provider '" + engine.provider + "' has no device " + std::to_string(engine.device_id));
  check(api, api.SessionOptionsAppendExecutionProvider_V2(session, environment, &devices[engine.device_id], 1,
                                                          keys.data(), values.data(), keys.size()));
}

#else

void register_plugin(const OrtApi&, OrtEnv*, const Engine::Options&) {
  throw Engine::Error("a plugin needs the headers of ONNX Runtime 1.23 or later");
}

template <class... Args>
static void append_plugin(const Args&...) {}

#endif

static void append_provider(const OrtApi& api, OrtEnv* environment, OrtSessionOptions* session,
                            const Engine::Options& engine, bool has_graphs) {
  if (engine.provider == "cpu") return;
  auto settings = engine.provider_options;
  // Without this it takes no node, and all of the model runs on the CPU.
  if (engine.provider == "qnn" && settings.count("backend_path") == 0) settings.emplace("backend_type", "htp");
  // By default it leaves the rounding of inputs and outputs to the CPU, and fails if nothing else is between them.
  if (engine.provider == "qnn") settings.emplace("offload_graph_io_quantization", "0");
  if (engine.plugin.empty() && (engine.provider == "cuda" || engine.provider == "dml" || engine.device_id != 0))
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
  if (!engine.plugin.empty()) return append_plugin(api, environment, session, engine, keys, values);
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

Owned<OrtSessionOptions> session_options(const OrtApi& api, OrtEnv* environment, const Engine::Options& engine,
                                         bool has_graphs) {
  auto settings = make(api, api.ReleaseSessionOptions, api.CreateSessionOptions);
  check(api, api.SetIntraOpNumThreads(settings.get(), engine.threads));
  // Failures are thrown, and need not be logged as well.
  check(api, api.SetSessionLogSeverityLevel(settings.get(), ORT_LOGGING_LEVEL_FATAL));
  if (!engine.spins) check(api, api.AddSessionConfigEntry(settings.get(), "session.force_spinning_stop", "1"));
  append_provider(api, environment, settings.get(), engine, has_graphs);
  return settings;
}

}  // namespace onnxsmith::ort
