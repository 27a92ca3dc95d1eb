#include "runtime/runtime.h"

#include <dlfcn.h>
#include <onnxruntime_c_api.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/parallel.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

/// The oldest interface that has all we call, so that old builds can be chosen too.
constexpr uint32_t api_version = 10;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void check(const OrtApi& api, OrtStatus* status) {
  if (status == nullptr) return;
  const Owned<OrtStatus> owned(status, api.ReleaseStatus);
  const std::string message = api.GetErrorMessage(status);
  if (message.contains("bad_alloc") || message.contains("Failed to allocate memory") ||
      message.contains("Cannot allocate memory") || message.contains("pthread_create failed"))
    throw std::bad_alloc();
  throw RunError(message);
}

/// Calls a function of the C API that returns its result through its last parameter.
template <class Result, class Function, class... Args>
Result call(const OrtApi& api, Function function, Args... args) {
  Result result{};
  check(api, function(args..., &result));
  return result;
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
  Owned<OrtValue> value(call<OrtValue*>(api, api.CreateTensorAsOrtValue, allocator(api), tensor.dims().data(),
                                        tensor.dims().size(), runtime_type(tensor.type())),
                        api.ReleaseValue);
  if (tensor.type() == ElementType::String) {
    std::vector<const char*> strings;
    for (const std::string& each : tensor.strings()) strings.push_back(each.c_str());
    check(api, api.FillStringTensor(value.get(), strings.data(), strings.size()));
  } else if (tensor.count() > 0) {
    tensor.read(0,
                {static_cast<std::byte*>(call<void*>(api, api.GetTensorMutableData, value.get())), tensor.byte_size()});
  }
  return value;
}

Tensor tensor_from_runtime(const OrtApi& api, OrtValue* value) {
  const Owned<OrtTensorTypeAndShapeInfo> info(call<OrtTensorTypeAndShapeInfo*>(api, api.GetTensorTypeAndShape, value),
                                              api.ReleaseTensorTypeAndShapeInfo);
  const auto type =
      element_type_from_runtime(call<ONNXTensorElementDataType>(api, api.GetTensorElementType, info.get()));
  Ints dims(call<size_t>(api, api.GetDimensionsCount, info.get()));
  check(api, api.GetDimensions(info.get(), dims.data(), dims.size()));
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
  for (int i = 0; i < count; ++i) {
    const Owned<OrtValue> part(call<OrtValue*>(api, api.GetValue, value, i, allocator(api)), api.ReleaseValue);
    collect_tensors(api, part.get(), tensors);
  }
}

Owned<OrtSessionOptions> session_options(const OrtApi& api, Session::Level level, int threads) {
  Owned<OrtSessionOptions> options(call<OrtSessionOptions*>(api, api.CreateSessionOptions), api.ReleaseSessionOptions);
  check(api, api.SetIntraOpNumThreads(options.get(), threads));
  check(api, api.DisableCpuMemArena(options.get()));
  check(api, api.SetSessionLogSeverityLevel(options.get(), ORT_LOGGING_LEVEL_FATAL));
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

Runtime::Runtime(const Path& library) {
  if (library.empty()) return;
  library_ = find_runtime_library(library);
  load();
}

Runtime::~Runtime() {
  if (environment_ != nullptr) api_->ReleaseEnv(environment_);
}

void Runtime::load() {
  if (environment_ != nullptr) return;
  const std::string name = library_.empty() ? "libonnxruntime.so.1" : library_.string();
  handle_ = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) throw FileError(name, text("cannot load ONNX Runtime: {}", ::dlerror()));
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(::dlsym(handle_, "OrtGetApiBase"));
  if (entry == nullptr) throw FileError(name, "not an ONNX Runtime library");
  version_ = entry()->GetVersionString();
  api_ = entry()->GetApi(api_version);
  if (api_ == nullptr) throw FileError(name, text("ONNX Runtime {} is too old; 1.{} is needed", version_, api_version));
  environment_ = call<OrtEnv*>(*api_, api_->CreateEnv, ORT_LOGGING_LEVEL_FATAL, "onnxsmith");
}

const std::string& Runtime::version() {
  load();
  return version_;
}

bool Runtime::has_provider(std::string_view provider) {
  load();
  char** names = nullptr;
  int count = 0;
  check(*api_, api_->GetAvailableProviders(&names, &count));
  const bool is_listed = std::ranges::contains(std::span(names, count), provider);
  check(*api_, api_->ReleaseAvailableProviders(names, count));
  return is_listed;
}

void Runtime::add_provider(OrtSessionOptions* options, std::string_view provider) const {
  const bool is_direct_ml = provider.starts_with("Dml");
  const std::string name = text("OrtSessionOptionsAppendExecutionProvider_{}", is_direct_ml ? "DML" : "CUDA");
  const auto append = reinterpret_cast<OrtStatus* (*)(OrtSessionOptions*, int device)>(::dlsym(handle_, name.c_str()));
  if (append == nullptr) throw RunError("the library has no " + name);
  if (is_direct_ml) check(*api_, api_->DisableMemPattern(options));
  check(*api_, append(options, 0));
}

std::string why_provider_fails(Runtime& runtime, std::string_view provider) {
  runtime.load();
  try {
    runtime.add_provider(session_options(*runtime.api_, Session::Level::Default, 1).get(), provider);
    return "";
  } catch (const RunError& error) {
    return error.cause();
  }
}

Session::Session(Runtime& runtime, const Path& model, Level level, std::string_view provider)
    : api_((runtime.load(), *runtime.api_)) {
  const auto options = session_options(api_, level, thread_count());
  // Without prepacking, external weights are mapped rather than copied.
  if (level == Level::Unoptimized)
    check(api_, api_.AddSessionConfigEntry(options.get(), "session.disable_prepacking", "1"));
  if (!provider.empty()) runtime.add_provider(options.get(), provider);
  session_ = {
      call<OrtSession*>(api_, api_.CreateSession, runtime.environment_, fs::absolute(model).c_str(), options.get()),
      api_.ReleaseSession};
}

Session::Session(Runtime& runtime, const std::string& encoded, Threads threads, Level level)
    : api_((runtime.load(), *runtime.api_)) {
  const auto options = session_options(api_, level, threads == Threads::One ? 1 : thread_count());
  // Between its runs the cores have other work.
  check(api_, api_.AddSessionConfigEntry(options.get(), "session.force_spinning_stop", "1"));
  session_ = {call<OrtSession*>(api_, api_.CreateSessionFromArray, runtime.environment_, encoded.data(), encoded.size(),
                                options.get()),
              api_.ReleaseSession};
}

void Session::hold(const std::string& input, const Tensor& tensor) { held_[input] = to_runtime(api_, tensor); }

std::vector<Output> Session::run(const Feeds& feeds) const {
  std::vector<Owned<OrtValue>> owned;
  std::vector<const char*> input_names;
  std::vector<const OrtValue*> inputs;
  for (const auto& [name, tensor] : feeds) {
    input_names.push_back(name.c_str());
    inputs.push_back(owned.emplace_back(to_runtime(api_, tensor)).get());
  }
  for (const auto& [name, value] : held_) {
    input_names.push_back(name.c_str());
    inputs.push_back(value.get());
  }
  std::vector<Output> outputs(call<size_t>(api_, api_.SessionGetOutputCount, session_.get()));
  std::vector<const char*> output_names;
  for (size_t i = 0; i < outputs.size(); ++i) {
    char* name = call<char*>(api_, api_.SessionGetOutputName, session_.get(), i, allocator(api_));
    output_names.push_back(outputs[i].name.assign(name).c_str());
    check(api_, api_.AllocatorFree(allocator(api_), name));
  }
  std::vector<OrtValue*> results(outputs.size(), nullptr);
  check(api_, api_.Run(session_.get(), nullptr, input_names.data(), inputs.data(), inputs.size(), output_names.data(),
                       outputs.size(), results.data()));
  for (OrtValue* result : results) owned.emplace_back(result, api_.ReleaseValue);
  for (size_t i = 0; i < outputs.size(); ++i) {
    collect_tensors(api_, results[i], outputs[i].tensors);
    owned[feeds.size() + i].reset();
  }
  return outputs;
}

}  // namespace onnxsmith
