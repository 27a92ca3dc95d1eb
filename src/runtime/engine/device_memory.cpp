#include "state.h"

namespace onnxsmith {
namespace ort {
namespace {

/// A field of protobuf's wire format, shorter than 128 bytes.
std::string field(int number, const std::string& contents) {
  return std::string{static_cast<char>(number * 8 + 2), static_cast<char>(contents.size())} + contents;
}

/// The ModelProto of `(uint8 x) => (uint8 y) { y = Identity(x) }`, in IR 8 and opset 13.
std::string identity_model() {
  const std::string bytes = field(2, field(1, "\x08\x02"));
  const std::string node = field(1, "x") + field(2, "y") + field(4, "Identity");
  const std::string graph =
      field(1, node) + field(2, "copy") + field(11, field(1, "x") + bytes) + field(12, field(1, "y") + bytes);
  return "\x08\x08" + field(7, graph) + field(8, "\x10\x0d");
}

}  // namespace

ReservingAllocator::ReservingAllocator(Owned<OrtAllocator> of_session) : OrtAllocator{}, arena(std::move(of_session)) {
  version = api_version;
  Alloc = [](OrtAllocator* base, size_t size) {
    auto& self = *static_cast<ReservingAllocator*>(base);
    void* block = self.arena->Reserve(self.arena.get(), size);
    if (block != nullptr) ++self.live_blocks;
    return block;
  };
  Reserve = Alloc;
  Free = [](OrtAllocator* base, void* block) {
    auto& self = *static_cast<ReservingAllocator*>(base);
    self.arena->Free(self.arena.get(), block);
    if (block != nullptr) --self.live_blocks;
  };
  Info = [](const OrtAllocator* base) {
    const auto& self = *static_cast<const ReservingAllocator*>(base);
    return self.arena->Info(self.arena.get());
  };
}

DeviceCopier::DeviceCopier(const OrtApi& api, OrtEnv* environment, Engine::Options engine)
    : api_(api),
      device_(make(api, api.ReleaseMemoryInfo, api.CreateMemoryInfo, "Cuda", OrtDeviceAllocator, engine.device_id,
                   OrtMemTypeDefault)) {
  engine.threads = 1;
  const std::string model = identity_model();
  session_ = make(api, api.ReleaseSession, api.CreateSessionFromArray, environment, model.data(), model.size(),
                  session_options(api, environment, engine, false).get());
  binding_ = make(api, api.ReleaseIoBinding, api.CreateIoBinding, session_.get());
}

void DeviceCopier::wait() const { check(api_, api_.SynchronizeBoundInputs(binding_.get())); }

void DeviceCopier::copy(void* to, void* from, size_t bytes) const {
  const auto size = static_cast<int64_t>(bytes);
  const auto tensor_at = [&](void* data) {
    return make(api_, api_.ReleaseValue, api_.CreateTensorWithDataAsOrtValue, device_.get(), data, bytes, &size,
                size_t{1}, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8);
  };
  check(api_, api_.BindInput(binding_.get(), "x", tensor_at(from).get()));
  check(api_, api_.BindOutput(binding_.get(), "y", tensor_at(to).get()));
  wait();
  check(api_, api_.RunWithBinding(session_.get(), make(api_, api_.ReleaseRunOptions, api_.CreateRunOptions).get(),
                                  binding_.get()));
  wait();
}

}  // namespace ort

const ort::DeviceCopier& Engine::State::device_copier() {
  if (!copier) copier = std::make_unique<ort::DeviceCopier>(api, environment.get(), options);
  return *copier;
}

const Engine::Model::State::Place& Engine::Model::State::place(Memory memory) {
  if (places.count(memory) > 0) return places[memory];
  const bool is_host = memory == Memory::Host;
  auto info = ort::make(api, api.ReleaseMemoryInfo, api.CreateMemoryInfo, is_host ? "Cpu" : "Cuda", OrtDeviceAllocator,
                        is_host ? 0 : engine.device_id, OrtMemTypeDefault);
  auto allocator = ort::make(api, api.ReleaseAllocator, api.CreateAllocator, session.get(), info.get());
  if (!is_host) {
    auto reserving = std::make_unique<ort::ReservingAllocator>(std::move(allocator));
    read_on_host = find_inputs_read_on_host(*reserving);
    allocator = {reserving.release(), [](OrtAllocator* base) { delete static_cast<ort::ReservingAllocator*>(base); }};
  }
  return places[memory] = {std::move(info), std::move(allocator)};
}

// Binding such an input copies it to the host, and then holds on to the copy and not to the tensor.
std::set<std::string> Engine::Model::State::find_inputs_read_on_host(ort::ReservingAllocator& device) const {
  std::set<std::string> names;
  for (const Port& port : inputs) {
    const auto probe = ort::make(api, api.ReleaseIoBinding, api.CreateIoBinding, session.get());
    const int64_t size = 1;
    auto tensor = ort::make(api, api.ReleaseValue, api.CreateTensorAsOrtValue, static_cast<OrtAllocator*>(&device),
                            &size, size_t{1}, static_cast<ONNXTensorElementDataType>(port.type));
    ort::check(api, api.BindInput(probe.get(), port.name.c_str(), tensor.get()));
    tensor.reset();
    if (device.live_blocks == 0) names.insert(port.name);
  }
  return names;
}

}  // namespace onnxsmith
