#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <onnxsmith/engine.h>

#include <fstream>
#include <set>
#include <thread>
#include <utility>

#include "base/text.h"
#include "io/text_format.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Memory = Engine::Memory;

constexpr const char* doubling = "(float[N] x) => (float[N] y) { y = Add(x, x) }";

std::string saved(const Scratch& scratch, const std::string& graph) {
  std::ofstream(scratch.path("m.onnx")) << binary_from_text(model_text(graph));
  return scratch.path("m.onnx");
}

std::span<float> floats(const Engine::Buffer& buffer) {
  return {static_cast<float*>(buffer.data), buffer.bytes / sizeof(float)};
}

TEST(Engine, ReusesItsBuffersFromTheSecondRunOn) {
  const Scratch scratch;
  Engine engine;
  Engine::Model& model = engine.load("m", saved(scratch, doubling));
  Engine::Binding& binding = model.bind({{"x", {3}}});
  std::set<std::pair<void*, void*>> addresses;
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    EXPECT_EQ(&model.bind({{"x", {3}}}), &binding);
    std::ranges::fill(floats(binding.input("x")), value);
    binding.run();
    EXPECT_EQ(floats(binding.output("y"))[2], 2 * value);
    addresses.emplace(binding.input("x").data, binding.output("y").data);
  }
  EXPECT_EQ(addresses.size(), 1U);
  EXPECT_NE(&model.bind({{"x", {4}}}), &binding);
  EXPECT_EQ(binding.graph_id(), -1);
}

TEST(Engine, ChainsModelsThroughTheCallersMemory) {
  const Scratch scratch;
  Engine engine;
  std::vector<float> start{1, 2};
  std::vector<float> end(2);
  Engine::Binding& first = engine.load("a", saved(scratch, doubling)).bind({{"x", {2}}, {"y", {2}}});
  engine.load("b", saved(scratch, doubling), {.is_optimized = true});
  Engine::Binding& second = engine.model("b").bind({{"x", {2}}, {"y", {2}}});
  first.use("x", start.data());
  second.use("x", first.output("y").data);
  second.use("y", end.data());
  for (const float value : {1.0F, 5.0F}) {
    start[0] = value;
    first.run();
    second.run();
    EXPECT_THAT(end, ElementsAre(4 * value, 8));
  }
}

TEST(Engine, FollowsOutputsWhoseShapeDependsOnTheData) {
  const Scratch scratch;
  Engine engine;
  Engine::Binding& binding =
      engine.load("m", saved(scratch, "(float[3] x) => (int64[1,?] y) { y = NonZero(x) }")).bind({});
  for (const int64_t count : {2, 2, 3, 0, 1}) {
    std::ranges::fill(floats(binding.input("x")), 0);
    std::ranges::fill(floats(binding.input("x")).first(count), 1);
    binding.run();
    EXPECT_THAT(binding.output("y").shape, ElementsAre(1, count));
  }
}

TEST(Engine, OutputsKeepTheirMemoryThroughFailedRunsAndBesideOnesThatVary) {
  const Scratch scratch;
  Engine engine;
  const std::string graph =
      "(float[3] x, int64[1] i) => (float[?] y, int64[1,?] z) { y = Gather(x, i) z = NonZero(x) }";
  Engine::Binding& binding = engine.load("m", saved(scratch, graph)).bind({});
  auto& index = *static_cast<int64_t*>(binding.input("i").data);
  std::ranges::fill(floats(binding.input("x")), 1);
  index = 0;
  binding.run();
  const std::span<float> y = floats(binding.output("y"));
  index = 9;
  EXPECT_THROW(binding.run(), Engine::Error);
  index = 1;
  for (const float value : {5.0F, 0.0F, 7.0F}) {
    floats(binding.input("x"))[1] = value;
    binding.run();
    EXPECT_EQ(binding.output("y").data, y.data());
    EXPECT_EQ(y[0], value);
  }
}

TEST(Engine, MistakesAreErrorsAndNoProviderIsReplacedByTheCpu) {
  const auto says = [](const char* words) { return ThrowsMessage<Engine::Error>(HasSubstr(words)); };
  const Scratch scratch;
  Engine engine;
  Engine::Model& model = engine.load("m", saved(scratch, doubling));
  EXPECT_THAT([] { Engine({.provider = "nonesuch"}); }, says("has no provider 'nonesuch'"));
  EXPECT_THAT([&] { engine.load("g", scratch.path("m.onnx"), {.max_cuda_graphs = 1}); },
              says("need the provider cuda"));
  EXPECT_THAT([&] { engine.load("m", scratch.path("m.onnx")); }, says("loaded already"));
  EXPECT_THAT([&] { model.bind({}); }, says("its shape must be given"));
  EXPECT_THAT([&] { model.bind({{"x", {2, 2}}}); }, says("does not fit"));
  EXPECT_THAT([&] { model.bind({{"x", {2}}, {"z", {2}}}); }, says("no input or output 'z'"));
  EXPECT_THAT([&] { model.bind({{"x", {2}}}).run(); }, says("has not been written"));
}

const OrtApi& real_api() {
  void* library = ::dlopen("libonnxruntime.so.1", RTLD_NOW | RTLD_LOCAL);
  return *reinterpret_cast<decltype(&OrtGetApiBase)>(::dlsym(library, "OrtGetApiBase"))()->GetApi(ORT_API_VERSION);
}

std::vector<std::string> calls;

OrtStatus* note(std::string call) {
  calls.push_back(std::move(call));
  return nullptr;
}

/// The real API on the CPU, which claims to have CUDA and notes the calls that matter there.
OrtApi recording_api() {
  using Word = const char*;
  OrtApi api = real_api();
  api.GetAvailableProviders = [](char*** names, int* count) noexcept -> OrtStatus* {
    static std::string cuda = "CUDAExecutionProvider";
    static char* list = cuda.data();
    *names = &list;
    *count = 1;
    return nullptr;
  };
  api.ReleaseAvailableProviders = [](char**, int) noexcept -> OrtStatus* { return nullptr; };
  api.CreateCUDAProviderOptions = [](OrtCUDAProviderOptionsV2**) noexcept { return note("create options"); };
  api.UpdateCUDAProviderOptions = [](OrtCUDAProviderOptionsV2*, const Word* keys, const Word* values,
                                     size_t count) noexcept -> OrtStatus* {
    for (size_t i = 0; i < count; ++i) note(text("{}={}", keys[i], values[i]));
    return nullptr;
  };
  api.UpdateCUDAProviderOptionsWithValue = [](OrtCUDAProviderOptionsV2*, Word key, void*) noexcept {
    return note(key);
  };
  api.SessionOptionsAppendExecutionProvider_CUDA_V2 = [](OrtSessionOptions*, const OrtCUDAProviderOptionsV2*) noexcept {
    return note("append");
  };
  api.CreateMemoryInfo = [](Word name, OrtAllocatorType type, int device, OrtMemType memory,
                            OrtMemoryInfo** info) noexcept {
    note(text("memory {} {}", name, device));
    return real_api().CreateMemoryInfo("Cpu", type, 0, memory, info);
  };
  api.BindInput = [](OrtIoBinding* binding, Word name, const OrtValue* value) noexcept {
    note("bind input");
    return real_api().BindInput(binding, name, value);
  };
  api.BindOutput = [](OrtIoBinding* binding, Word name, const OrtValue* value) noexcept {
    note("bind output");
    return real_api().BindOutput(binding, name, value);
  };
  api.AddRunConfigEntry = [](OrtRunOptions*, Word key, Word value) noexcept { return note(text("{}={}", key, value)); };
  api.SynchronizeBoundInputs = [](OrtIoBinding*) noexcept { return note("wait for inputs"); };
  api.SynchronizeBoundOutputs = [](OrtIoBinding*) noexcept { return note("wait for outputs"); };
  api.RunWithBinding = [](OrtSession* session, const OrtRunOptions* options, const OrtIoBinding* binding) noexcept {
    note("run");
    return real_api().RunWithBinding(session, options, binding);
  };
  calls.clear();
  return api;
}

std::vector<std::string> calls_of_run(Engine::Binding& binding) {
  std::ranges::fill(floats(binding.input("x")), 1);
  calls.clear();
  binding.run();
  return calls;
}

TEST(Engine, CallsCudaInOrderAndGivesEachSetOfShapesAGraph) {
  const Scratch scratch;
  const OrtApi api = recording_api();
  Engine engine({.provider = "cuda", .provider_options = {{"use_tf32", "0"}}, .device_id = 1, .api = &api});
  Engine::Model& model = engine.load("m", saved(scratch, doubling), {.max_cuda_graphs = 2});
  const auto sized = [&](int64_t size) -> Engine::Binding& {
    return model.bind({{"x", {size}}, {"y", {size}}}, Memory::Device);
  };
  std::ranges::fill(floats(sized(1).input("x")), 1);
  sized(1).run();
  EXPECT_THAT(calls,
              ElementsAre("create options", "arena_extend_strategy=kSameAsRequested", "device_id=1",
                          "enable_cuda_graph=1", "use_tf32=0", "append", "memory Cuda 1", "bind input", "bind input",
                          "bind output", "gpu_graph_id=0", "wait for inputs", "run", "wait for outputs"));
  EXPECT_THAT(calls_of_run(sized(1)), ElementsAre("gpu_graph_id=0", "wait for inputs", "run", "wait for outputs"));
  for (const auto& [size, id] : {std::pair(2, 1), {3, -1}, {1, 0}, {4, -1}}) {
    EXPECT_EQ(sized(size).graph_id(), id);
    EXPECT_THAT(calls_of_run(sized(size)), testing::Contains(text("gpu_graph_id={}", id)));
  }
  float elsewhere = 0;
  EXPECT_THROW(sized(1).use("x", &elsewhere), Engine::Error);
  model.use_cuda_graphs(false);
  EXPECT_EQ(sized(1).graph_id(), -1);
  EXPECT_EQ(calls_of_run(sized(1))[0], "gpu_graph_id=-1");
}

TEST(Engine, CapturesOnlyOnceItsOutputsExistAndDoesNotWaitForTheCallersStream) {
  const Scratch scratch;
  const OrtApi api = recording_api();
  int stream = 0;
  Engine engine({.provider = "CUDAExecutionProvider", .stream = &stream, .api = &api});
  Engine::Model& model = engine.load("m", saved(scratch, doubling), {.max_cuda_graphs = 1});
  EXPECT_THAT(std::span(calls).last(2), ElementsAre("user_compute_stream", "append"));
  Engine::Binding& on_host = model.bind({{"x", {2}}, {"y", {2}}});
  calls_of_run(on_host);
  EXPECT_THAT(calls_of_run(on_host),
              ElementsAre("bind input", "gpu_graph_id=-1", "wait for inputs", "run", "wait for outputs"));
  Engine::Binding& on_device = model.bind({{"x", {2}}}, Memory::Device);
  EXPECT_EQ(calls_of_run(on_device)[0], "gpu_graph_id=-1");
  EXPECT_THAT(calls_of_run(on_device),
              ElementsAre("gpu_graph_id=0", "disable_synchronize_execution_providers=1", "run"));
}

TEST(Engine, UpdatesStateOnceInARunWhoseShapesChange) {
  const Scratch scratch;
  Engine engine;
  const std::string graph =
      "(float[3] x) => (float[3] y, int64[1,?] z) <float k = {1}> { y = Sub(x, k) z = NonZero(y) }";
  Engine::Binding& binding = engine.load("m", saved(scratch, graph)).bind({});
  std::vector<float> state{2, 3, 9};
  binding.use("x", state.data());
  binding.use("y", state.data());
  for (const auto& [last, count] : {std::pair(8, 3), {7, 2}, {6, 2}, {5, 3}}) {
    binding.run();
    EXPECT_EQ(state[2], last);
    EXPECT_THAT(binding.output("z").shape, ElementsAre(1, count));
  }
}

std::set<void*> reserved;
thread_local std::set<std::string> captured;

/// Also behaves as the CUDA provider does: the input "on_host" is copied when it is bound, and a graph's first run on
/// a thread executes three times. It notes the memory that is outside the arena.
OrtApi cuda_like_api() {
  static std::string graph;
  OrtApi api = recording_api();
  api.CreateAllocator = [](const OrtSession* session, const OrtMemoryInfo* info, OrtAllocator** allocator) noexcept {
    OrtStatus* status = real_api().CreateAllocator(session, info, allocator);
    static const auto reserve = (*allocator)->Reserve;
    (*allocator)->Reserve = [](OrtAllocator* self, size_t size) { return *reserved.insert(reserve(self, size)).first; };
    return status;
  };
  api.BindInput = [](OrtIoBinding* binding, const char* name, const OrtValue* value) noexcept {
    const OrtApi& real = real_api();
    if (std::string_view(name) != "on_host") return real.BindInput(binding, name, value);
    static float on_host = 0;
    const int64_t size = 1;
    void* data = nullptr;
    const OrtMemoryInfo* info = nullptr;
    OrtValue* copy = nullptr;
    EXPECT_FALSE(real.GetTensorMutableData(const_cast<OrtValue*>(value), &data) ||
                 real.GetTensorMemoryInfo(value, &info) ||
                 real.CreateTensorWithDataAsOrtValue(info, &on_host, sizeof on_host, &size, 1,
                                                     ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &copy));
    on_host = *static_cast<float*>(data);
    OrtStatus* status = real.BindInput(binding, name, copy);
    real.ReleaseValue(copy);
    return status;
  };
  api.AddRunConfigEntry = [](OrtRunOptions*, const char* key, const char* value) noexcept -> OrtStatus* {
    if (std::string_view(key) == "gpu_graph_id") graph = value;
    return nullptr;
  };
  api.RunWithBinding = [](OrtSession* session, const OrtRunOptions* options, const OrtIoBinding* binding) noexcept {
    const std::string id = std::exchange(graph, "-1");
    for (int extra = id != "-1" && captured.insert(id).second ? 2 : 0; extra > 0; --extra)
      EXPECT_FALSE(real_api().RunWithBinding(session, options, binding));
    return real_api().RunWithBinding(session, options, binding);
  };
  captured.clear();
  reserved.clear();
  graph = "-1";
  return api;
}

TEST(Engine, KeepsEveryBufferOutOfTheArenaThatAGraphWritesTo) {
  const Scratch scratch;
  const OrtApi api = cuda_like_api();
  Engine engine({.provider = "cuda", .api = &api});
  Engine::Model& model = engine.load("m", saved(scratch, doubling), {.max_cuda_graphs = 1});
  for (const Engine::Shapes& shapes : {Engine::Shapes{{"x", {1}}}, {{"x", {2}}, {"y", {2}}}, {{"x", {3}}}}) {
    Engine::Binding& binding = model.bind(shapes, Memory::Device);
    std::ranges::fill(floats(binding.input("x")), 4);
    binding.run();
    EXPECT_THAT(floats(binding.output("y")), testing::Each(8));
    EXPECT_THAT(reserved, testing::IsSupersetOf({binding.input("x").data, binding.output("y").data}));
  }
}

TEST(Engine, ReadsDeviceInputsAnewForNodesOnTheCpuAndCapturesNoSuchModel) {
  const Scratch scratch;
  const OrtApi api = cuda_like_api();
  Engine engine({.provider = "cuda", .api = &api});
  const std::string graph = "(float[1] on_host) => (float[1] y) { y = Neg(on_host) }";
  Engine::Binding& binding = engine.load("m", saved(scratch, graph), {.max_cuda_graphs = 1}).bind({}, Memory::Device);
  EXPECT_EQ(binding.graph_id(), -1);
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    floats(binding.input("on_host"))[0] = value;
    binding.run();
    EXPECT_EQ(floats(binding.output("y"))[0], -value);
  }
  EXPECT_THROW(Engine({.provider = "cuda", .provider_options = {{"enable_cuda_graph", "1"}}, .api = &api}),
               Engine::Error);
}

TEST(Engine, UpdatesStateOnceInTheRunThatCaptures) {
  const Scratch scratch;
  const OrtApi api = cuda_like_api();
  Engine engine({.provider = "cuda", .api = &api});
  Engine::Binding& binding =
      engine.load("m", saved(scratch, doubling), {.max_cuda_graphs = 1}).bind({{"x", {2}}, {"y", {2}}}, Memory::Device);
  std::ranges::fill(floats(binding.input("x")), 1);
  binding.use("y", binding.input("x").data);
  for (const float wanted : {2.0F, 4.0F}) {
    binding.run();
    EXPECT_THAT(floats(binding.output("y")), testing::Each(wanted));
  }
  std::thread([&] { binding.run(); }).join();
  EXPECT_THAT(floats(binding.output("y")), testing::Each(8));
}

/// Runs where $ONNXSMITH_GPU_RUNTIME names a libonnxruntime.so with CUDA.
TEST(Engine, ReplaysAGraphOnARealGpu) {
  const char* library = std::getenv("ONNXSMITH_GPU_RUNTIME");
  if (library == nullptr) GTEST_SKIP() << "ONNXSMITH_GPU_RUNTIME is not set";
  const Scratch scratch;
  Engine engine({.provider = "cuda", .library = library});
  Engine::Binding& binding =
      engine.load("m", saved(scratch, doubling), {.max_cuda_graphs = 1}).bind({{"x", {1}}, {"y", {1}}}, Memory::Device);
  void* cuda = nullptr;
  for (const char* name : {"libcudart.so.12", "libcudart.so.13", "libcudart.so"})
    cuda = cuda ? cuda : ::dlopen(name, RTLD_NOW);
  ASSERT_NE(cuda, nullptr);
  const auto copy = reinterpret_cast<int (*)(void*, const void*, size_t, int)>(::dlsym(cuda, "cudaMemcpy"));
  constexpr int either_way = 4;
  for (const float value : {1.0F, 2.0F, 3.0F, 4.0F}) {
    float result = 0;
    ASSERT_EQ(copy(binding.input("x").data, &value, sizeof value, either_way), 0);
    binding.run();
    ASSERT_EQ(copy(&result, binding.output("y").data, sizeof result, either_way), 0);
    EXPECT_EQ(result, 2 * value);
  }
  EXPECT_EQ(binding.graph_id(), 0);
}

}  // namespace
}  // namespace onnxsmith::test
