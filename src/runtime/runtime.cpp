#include "runtime/runtime.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/staging.h"
#include "base/stopwatch.h"
#include "base/system.h"
#include "base/text.h"
#include "runtime/engine/api.h"
#include "runtime/openvino.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;
using namespace ort;

/// The oldest interface that has all we call, so that old builds can be chosen too.
constexpr uint32_t api_version = 10;

/// Tells a failed allocation from the runtime's other errors.
template <class Work>
auto classifying_errors(const Work& work) {
  try {
    return work();
  } catch (const Engine::Error& error) {
    const std::string message = error.what();
    if (message.contains("bad_alloc") || message.contains("Failed to allocate memory") ||
        message.contains("Cannot allocate memory") || message.contains("pthread_create failed"))
      throw std::bad_alloc();
    throw RunError(message);
  }
}

// ONNX Runtime numbers the types as ONNX does, except for these.
constexpr auto renumbered_types = std::to_array<std::pair<ElementType, int>>(
    {{ElementType::Uint2, 24}, {ElementType::Int2, 25}, {ElementType::Float8E8M0, 26}});

ONNXTensorElementDataType runtime_type(ElementType type) {
  const auto* found = std::ranges::find(renumbered_types, type, &std::pair<ElementType, int>::first);
  return static_cast<ONNXTensorElementDataType>(found == renumbered_types.end() ? static_cast<int>(type)
                                                                                : found->second);
}

OrtAllocator* allocator(const OrtApi& api) { return call<OrtAllocator*>(api, api.GetAllocatorWithDefaultOptions); }

Owned<OrtValue> to_runtime(const OrtApi& api, const Tensor& tensor) {
  auto value = make(api, api.ReleaseValue, api.CreateTensorAsOrtValue, allocator(api), tensor.dims().data(),
                    tensor.dims().size(), runtime_type(tensor.type()));
  if (tensor.type() == ElementType::String) {
    std::vector<const char*> strings;
    for (const std::string& each : tensor.strings()) strings.push_back(each.c_str());
    check(api, api.FillStringTensor(value.get(), strings.data(), strings.size()));
  } else if (tensor.count() > 0) {
    const std::span bytes(static_cast<std::byte*>(call<void*>(api, api.GetTensorMutableData, value.get())),
                          tensor.byte_size());
    // Lazy ops then work in the cache, and on all cores.
    const uint64_t chunk = tensor.source().chunk_bytes();
    parallel_for((bytes.size() + chunk - 1) / chunk, [&](size_t i) {
      tensor.read(i * chunk, bytes.subspan(i * chunk, std::min(chunk, bytes.size() - i * chunk)));
    });
  }
  return value;
}

/// A tensor, or the sequence or map whose parts are fed under its name. Null if nothing is.
Owned<OrtValue> assembled(const OrtApi& api, const Feeds& feeds, const std::string& name) {
  if (feeds.contains(name)) return to_runtime(api, feeds.at(name));
  const auto has_parts = [&](const std::string& whole) {
    const auto next = feeds.lower_bound(whole + "[");
    return next != feeds.end() && next->first.starts_with(whole + "[");
  };
  const bool is_map = feeds.contains(name + "[keys]");
  std::vector<Owned<OrtValue>> parts;
  std::vector<const OrtValue*> pointers;
  while (has_parts(name) && !(is_map && parts.size() == 2)) {
    auto part = assembled(api, feeds,
                          is_map ? name + (parts.empty() ? "[keys]" : "[values]") : text("{}[{}]", name, parts.size()));
    if (!part) break;
    pointers.push_back(parts.emplace_back(std::move(part)).get());
  }
  if (parts.empty()) return {nullptr, api.ReleaseValue};
  return make(api, api.ReleaseValue, api.CreateValue, pointers.data(), pointers.size(),
              is_map ? ONNX_TYPE_MAP : ONNX_TYPE_SEQUENCE);
}

/// Those of the feeds that are parts give way to their whole.
std::set<std::string> inputs_fed(const OrtApi& api, OrtSession* session, const Feeds& feeds) {
  std::set<std::string> names = feeds | std::views::keys | std::ranges::to<std::set>();
  if (std::ranges::none_of(names, [](const std::string& name) { return name.ends_with(']'); })) return names;
  std::set<std::string> inputs;
  for (size_t i = 0; i < call<size_t>(api, api.SessionGetInputCount, session); ++i) {
    inputs.insert(take_string(
        api, [&](OrtAllocator* strings) { return call<char*>(api, api.SessionGetInputName, session, i, strings); }));
  }
  for (const std::string& input : inputs) {
    const auto is_part = [&](const std::string& name) {
      return name.starts_with(input + "[") && !inputs.contains(name);
    };
    if (std::erase_if(names, is_part) > 0) names.insert(input);
  }
  return names;
}

Tensor tensor_from_runtime(const OrtApi& api, OrtValue* value) {
  const auto info = make(api, api.ReleaseTensorTypeAndShapeInfo, api.GetTensorTypeAndShape, value);
  const auto type =
      element_type_from_runtime(call<ONNXTensorElementDataType>(api, api.GetTensorElementType, info.get()));
  const Ints dims = shape_in(api, info.get());
  const int64_t count = element_count(dims).value();
  if (!is_known(type)) throw RunError("an output has an element type that is not supported");
  if (type == ElementType::String) {
    std::vector<std::string> strings(count);
    for (size_t i = 0; i < strings.size(); ++i) {
      strings[i].resize(call<size_t>(api, api.GetStringTensorElementLength, value, i));
      check(api, api.GetStringTensorElement(value, strings[i].size(), i, strings[i].data()));
    }
    return Tensor::from_strings(dims, std::move(strings));
  }
  const auto* data = static_cast<const std::byte*>(call<void*>(api, api.GetTensorMutableData, value));
  return Tensor::from_bytes(type, dims, Bytes(data, data + packed_size(type, count)));
}

void collect_tensors(const OrtApi& api, OrtValue* value, std::vector<Tensor>& tensors) {
  if (value == nullptr || call<int>(api, api.HasValue, value) == 0) return;
  if (call<int>(api, api.IsTensor, value) != 0) return tensors.push_back(tensor_from_runtime(api, value));
  const auto count = static_cast<int>(call<size_t>(api, api.GetValueCount, value));
  for (int i = 0; i < count; ++i)
    collect_tensors(api, make(api, api.ReleaseValue, api.GetValue, value, i, allocator(api)).get(), tensors);
}

Owned<OrtSessionOptions> options_at(Session::Level level, const OrtApi& api, OrtEnv* environment,
                                    const Engine::Options& engine) {
  auto options = session_options(api, environment, engine, false);
  check(api, api.DisableCpuMemArena(options.get()));
  if (level != Session::Level::Default)
    check(api, api.SetSessionGraphOptimizationLevel(
                   options.get(), level == Session::Level::Basic ? ORT_ENABLE_BASIC : ORT_DISABLE_ALL));
  return options;
}

}  // namespace

Path find_runtime_library(const Path& given) {
  if (!fs::is_directory(given)) return fs::absolute(File::open(given)->name());
  for (const char* inner : {"", "lib", "capi"}) {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(given / inner, ignored)) {
      if (entry.path().filename().string().starts_with("libonnxruntime.so")) return fs::absolute(entry.path());
    }
  }
  throw FileError(given, "the folder holds no libonnxruntime.so");
}

ElementType element_type_from_runtime(int number) {
  const auto* found = std::ranges::find(renumbered_types, number, &std::pair<ElementType, int>::second);
  return found == renumbered_types.end() ? static_cast<ElementType>(number) : found->first;
}

std::string RunError::cause() const {
  constexpr size_t longest = 400;
  std::string message = what();
  if (const size_t end = message.find(" failed:"); message.starts_with("Load model from") && end != std::string::npos) {
    message.erase(0, end + 8);
  }
  std::ranges::replace(message, '\n', ' ');
  // "/path/file.cc:12 signature(...) condition was false. cause" is reduced to the cause.
  if (const size_t line = std::min(message.find(".cc:"), message.find(".h:")); line != std::string::npos) {
    const size_t start = message.rfind(' ', line) + 1;
    const size_t condition = message.find("was false.", line);
    const size_t signature = message.rfind(") ");
    const size_t end =
        condition != std::string::npos
            ? condition + 10
            : (signature != std::string::npos && signature > line && message[start] == '/' ? signature + 1
                                                                                           : message.find(' ', line));
    message.erase(start, end - start);
  }
  message = trim(message);
  return message.size() > longest
             ? message.substr(0, longest / 2) + " ... " + message.substr(message.size() - longest / 2)
             : message;
}

bool RunError::lacks_kernel() const {
  const std::string_view message = what();
  return message.contains("find an implementation") || message.contains("Failed to find kernel") ||
         message.contains("Kernel not found");
}

bool RunError::lacks_operator() const { return cause().contains("is not a registered"); }

bool RunError::mixes_up_buffers() const { return cause().contains("re-use buffer"); }

Runtime::Runtime(const Path& library) {
  if (library.empty()) return;
  library_ = find_runtime_library(library);
  api();
}

const OrtApi& Runtime::api() try {
  if (environment_) return *api_;
  const OrtApiBase* library = load_library(library_);
  if (library == nullptr) throw FileError(library_, "not an ONNX Runtime library");
  version_ = library->GetVersionString();
  api_ = library->GetApi(api_version);
  if (api_ == nullptr)
    throw FileError(library_, text("ONNX Runtime {} is too old; 1.{} is needed", version_, api_version));
  environment_ = make(*api_, api_->ReleaseEnv, api_->CreateEnv, ORT_LOGGING_LEVEL_FATAL, "onnxsmith");
  return *api_;
} catch (const Engine::Error& error) {
  throw FileError(library_, error.what());
}

const std::string& Runtime::version() {
  api();
  return version_;
}

Session::Session(Runtime& runtime, const Path& model, Level level, const std::string& provider, bool is_timed)
    : api_(runtime.api()) {
  if (!provider.empty()) discard_printing();
  if (const Path library = runtime.openvino_for(provider); !library.empty()) {
    openvino_ = std::make_shared<OpenVinoModel>(library, model);
    return;
  }
  session_ = classifying_errors([&] {
    Engine::Options engine{.threads = thread_count(), .spins = false};
    if (!provider.empty())
      std::tie(engine.provider, engine.plugin) = std::pair(short_name(provider), runtime.plugin_for(provider));
    const auto options = options_at(level, api_, runtime.environment_.get(), engine);
    if (!provider.empty() && !is_timed) {
      trace_ = std::make_shared<Staging>(fs::temp_directory_path() / "onnxsmith-profile");
      check(api_, api_.EnableProfiling(options.get(), trace_->path("trace").c_str()));
    }
    if (is_timed) check(api_, api_.EnableCpuMemArena(options.get()));
    // Without prepacking, external weights are mapped rather than copied.
    if (level == Level::Unoptimized)
      check(api_, api_.AddSessionConfigEntry(options.get(), "session.disable_prepacking", "1"));
    return make(api_, api_.ReleaseSession, api_.CreateSession, runtime.environment_.get(), fs::absolute(model).c_str(),
                options.get());
  });
}

Session::Session(Runtime& runtime, const std::string& encoded, Threads threads, Level level) : api_(runtime.api()) {
  session_ = classifying_errors([&] {
    // Between its runs the cores have other work.
    const auto options = options_at(level, api_, runtime.environment_.get(),
                                    {.threads = threads == Threads::One ? 1 : thread_count(), .spins = false});
    return make(api_, api_.ReleaseSession, api_.CreateSessionFromArray, runtime.environment_.get(), encoded.data(),
                encoded.size(), options.get());
  });
}

void Session::hold(const std::string& input, const Tensor& tensor) {
  held_[input] = classifying_errors([&] { return to_runtime(api_, tensor); });
}

std::vector<Output> Session::run(const Feeds& feeds) const {
  if (openvino_) return openvino_->run(feeds, seconds_);
  return classifying_errors([&] {
    std::vector<Owned<OrtValue>> owned;
    std::vector<const char*> input_names;
    std::vector<const OrtValue*> inputs;
    const std::set<std::string> fed = inputs_fed(api_, session_.get(), feeds);
    for (const std::string& name : fed) {
      input_names.push_back(name.c_str());
      inputs.push_back(owned.emplace_back(assembled(api_, feeds, name)).get());
    }
    for (const auto& [name, value] : held_) {
      input_names.push_back(name.c_str());
      inputs.push_back(value.get());
    }
    std::vector<Output> outputs(call<size_t>(api_, api_.SessionGetOutputCount, session_.get()));
    std::vector<const char*> output_names;
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].name = take_string(api_, [&](OrtAllocator* strings) {
        return call<char*>(api_, api_.SessionGetOutputName, session_.get(), i, strings);
      });
      output_names.push_back(outputs[i].name.c_str());
    }
    std::vector<OrtValue*> results(outputs.size(), nullptr);
    const Stopwatch stopwatch;
    check(api_, api_.Run(session_.get(), nullptr, input_names.data(), inputs.data(), inputs.size(), output_names.data(),
                         outputs.size(), results.data()));
    seconds_ += stopwatch.seconds();
    for (OrtValue* result : results) owned.emplace_back(result, api_.ReleaseValue);
    for (size_t i = 0; i < outputs.size(); ++i) {
      collect_tensors(api_, results[i], outputs[i].tensors);
      owned[fed.size() + i].reset();
    }
    return outputs;
  });
}

}  // namespace onnxsmith
