#include <dlfcn.h>

#include <cctype>

#include "state.h"

namespace onnxsmith {
namespace {

using Error = Engine::Error;
using namespace ort;

const OrtApi& load_api(const Engine::Options& options) {
  if (options.api != nullptr) return *options.api;
  void* library = ::dlopen(options.library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error(std::string("cannot load ONNX Runtime: ") + ::dlerror());
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(::dlsym(library, "OrtGetApiBase"));
  const OrtApi* api = entry ? entry()->GetApi(api_version) : nullptr;
  if (api == nullptr) throw Error(options.library + " is not ONNX Runtime 1.18 or later");
  return *api;
}

/// "CUDAExecutionProvider" and "CUDA" are "cuda".
std::string short_name(std::string provider) {
  std::transform(provider.begin(), provider.end(), provider.begin(), [](unsigned char c) { return std::tolower(c); });
  return provider.substr(0, provider.find("executionprovider"));
}

/// Returns the runtime's own name for it.
std::string require_provider(const OrtApi& api, const std::string& wanted) {
  char** names = nullptr;
  int count = 0;
  check(api, api.GetAvailableProviders(&names, &count));
  const std::vector<std::string> available(names, names + count);
  check(api, api.ReleaseAvailableProviders(names, count));
  std::string listed;
  for (const std::string& name : available) {
    if (short_name(name) == short_name(wanted)) return name;
    listed += (listed.empty() ? "" : ", ") + short_name(name);
  }
  throw Error("this ONNX Runtime has no provider '" + wanted + "', only " + listed);
}

void append_provider(const OrtApi& api, OrtSessionOptions* session, const Engine::Options& engine, bool has_graphs) {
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

std::vector<Engine::Port> ports_of(const OrtApi& api, const OrtSession* session, bool are_inputs) {
  std::vector<Engine::Port> ports(
      call<size_t>(api, are_inputs ? api.SessionGetInputCount : api.SessionGetOutputCount, session));
  for (size_t i = 0; i < ports.size(); ++i) {
    ports[i].name = take_string(api, [&](OrtAllocator* allocator) {
      return call<char*>(api, are_inputs ? api.SessionGetInputName : api.SessionGetOutputName, session, i, allocator);
    });
    const auto type = make(api, api.ReleaseTypeInfo,
                           are_inputs ? api.SessionGetInputTypeInfo : api.SessionGetOutputTypeInfo, session, i);
    if (const auto* tensor = call<const OrtTensorTypeAndShapeInfo*>(api, api.CastTypeInfoToTensorInfo, type.get())) {
      ports[i].type = call<ONNXTensorElementDataType>(api, api.GetTensorElementType, tensor);
      ports[i].shape = shape_in(api, tensor);
    }
  }
  return ports;
}

}  // namespace

Owned<OrtSessionOptions> ort::session_options(const OrtApi& api, const Engine::Options& engine, bool has_graphs) {
  auto settings = make(api, api.ReleaseSessionOptions, api.CreateSessionOptions);
  check(api, api.SetIntraOpNumThreads(settings.get(), engine.threads));
  // Failures are thrown, and need not be logged as well.
  check(api, api.SetSessionLogSeverityLevel(settings.get(), ORT_LOGGING_LEVEL_FATAL));
  if (!engine.spins) check(api, api.AddSessionConfigEntry(settings.get(), "session.force_spinning_stop", "1"));
  append_provider(api, settings.get(), engine, has_graphs);
  return settings;
}

Engine::Engine() : Engine(Options{}) {}

Engine::Engine(Options options) {
  const OrtApi& api = load_api(options);
  options.provider = short_name(require_provider(api, options.provider));
  if (options.stream && options.provider != "cuda") throw Error("a stream needs the provider cuda");
  if (options.provider == "cpu" && !options.provider_options.empty()) throw Error("the provider cpu takes no options");
  if (options.provider_options.count("device_id") > 0)
    throw Error("give the device as device_id, not as an option of the provider");
  // Every binding would replay the first one's graph.
  if (const auto graphs = options.provider_options.find("enable_cuda_graph");
      graphs != options.provider_options.end() && graphs->second != "0")
    throw Error("enable_cuda_graph needs inputs that stay in device memory; Engine has max_cuda_graphs for that");
  if (options.provider == "cpu" && options.device_id != 0) throw Error("the provider cpu has no devices");
  auto environment = make(api, api.ReleaseEnv, api.CreateEnv, ORT_LOGGING_LEVEL_ERROR, "onnxsmith");
  state_ = std::make_unique<State>(State{std::move(options), api, std::move(environment), {}, {}});
}

Engine::~Engine() = default;

Engine::Model& Engine::load(const std::string& name, const std::string& path) { return load(name, path, {}); }

Engine::Model& Engine::load(const std::string& name, const std::string& path, const ModelOptions& options) {
  const OrtApi& api = state_->api;
  if (state_->models.count(name) > 0) throw Error("a model named '" + name + "' is loaded already");
  if (options.max_cuda_graphs > 0 && state_->options.provider != "cuda")
    throw Error("CUDA graphs need the provider cuda");
  const auto settings = session_options(api, state_->options, options.max_cuda_graphs > 0);
  if (options.is_optimized) check(api, api.SetSessionGraphOptimizationLevel(settings.get(), ORT_DISABLE_ALL));
  if (!options.profile_prefix.empty()) check(api, api.EnableProfiling(settings.get(), options.profile_prefix.c_str()));
  auto model = std::make_unique<Model::State>(
      Model::State{*state_, api, state_->options, options, {}, {}, {}, {}, {}, 0, true, {}});
  model->session =
      make(api, api.ReleaseSession, api.CreateSession, state_->environment.get(), path.c_str(), settings.get());
  model->inputs = ports_of(api, model->session.get(), true);
  model->outputs = ports_of(api, model->session.get(), false);
  return *(state_->models[name] = std::unique_ptr<Model>(new Model(std::move(model))));
}

Engine::Model& Engine::model(const std::string& name) {
  if (state_->models.count(name) == 0) throw Error("no model is named '" + name + "'");
  return *state_->models[name];
}

void Engine::unload(const std::string& name) {
  model(name);
  state_->models.erase(name);
}

Engine::Model::Model(std::unique_ptr<State> state) : state_(std::move(state)) {}
Engine::Model::~Model() = default;

const std::vector<Engine::Port>& Engine::Model::inputs() const { return state_->inputs; }
const std::vector<Engine::Port>& Engine::Model::outputs() const { return state_->outputs; }
void Engine::Model::use_cuda_graphs(bool is_on) { state_->uses_graphs = is_on; }

std::string Engine::Model::end_profiling() {
  const OrtApi& api = state_->api;
  return take_string(api, [&](OrtAllocator* allocator) {
    return call<char*>(api, api.SessionEndProfiling, state_->session.get(), allocator);
  });
}

}  // namespace onnxsmith
