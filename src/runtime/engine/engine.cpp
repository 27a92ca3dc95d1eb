#include "state.h"

namespace onnxsmith {
namespace {

using Error = Engine::Error;
using namespace ort;

const OrtApi& load_api(const Engine::Options& options) {
  if (options.api != nullptr) return *options.api;
  const OrtApiBase* library = load_library(options.library);
  const OrtApi* api = library ? library->GetApi(api_version) : nullptr;
  if (api == nullptr) throw Error(options.library + " is not ONNX Runtime 1.18 or later");
  if (!options.plugin.empty() && library->GetApi(plugin_api_version) == nullptr)
    throw Error("a plugin needs ONNX Runtime 1.23 or later, and " + options.library + " is older");
  return *api;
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

Engine::Engine() : Engine(Options{}) {}

Engine::Engine(Options options) {
  const OrtApi& api = load_api(options);
  options.provider = short_name(options.plugin.empty() ? require_provider(api, options.provider) : options.provider);
  if (options.provider == "cpu" && !options.plugin.empty()) throw Error("a plugin needs the name of its provider");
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
  if (!options.plugin.empty()) register_plugin(api, environment.get(), options);
  state_ = std::make_unique<State>(State{std::move(options), api, std::move(environment), {}, {}});
}

Engine::~Engine() = default;

Engine::Model& Engine::load(const std::string& name, const std::string& path) { return load(name, path, {}); }

Engine::Model& Engine::load(const std::string& name, const std::string& path, const ModelOptions& options) {
  const OrtApi& api = state_->api;
  if (state_->models.count(name) > 0) throw Error("a model named '" + name + "' is loaded already");
  if (options.max_cuda_graphs > 0 && state_->options.provider != "cuda")
    throw Error("CUDA graphs need the provider cuda");
  const auto settings = session_options(api, state_->environment.get(), state_->options, options.max_cuda_graphs > 0);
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
