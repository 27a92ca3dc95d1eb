#include <array>
#include <atomic>
#include <cstring>

#include "state.h"

namespace onnxsmith {
namespace {

using Error = Engine::Error;
using namespace ort;

std::string to_text(const Engine::Shape& shape) {
  std::string sizes;
  for (const int64_t size : shape) sizes += (sizes.empty() ? "" : ", ") + (size < 0 ? "?" : std::to_string(size));
  return "[" + sizes + "]";
}

bool is_fixed(const Engine::Shape& shape) {
  return std::all_of(shape.begin(), shape.end(), [](int64_t size) { return size >= 0; });
}

size_t bytes_of(const std::string& name, int32_t type, const Engine::Shape& shape) {
  // By ONNXTensorElementDataType; 0 for strings and for what is not a tensor.
  constexpr std::array<size_t, 27> bits{0,  32,  8,  8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64,
                                        64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 2,  2,  8};
  size_t total = static_cast<size_t>(type) < bits.size() ? bits[type] : 0;
  if (total == 0) throw Error("'" + name + "' is not a tensor of numbers, and cannot be bound");
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(total, size, &total)) throw Error("the shape of '" + name + "' is too large");
  }
  return total / 8 + (total % 8 == 0 ? 0 : 1);
}

/// With the fixed inputs filled in, so that equal sets are found equal. A declared shape of rank 0 may be unknown.
Engine::Shapes completed(Engine::Shapes shapes, const Engine::Model& model) {
  size_t known = 0;
  for (const auto* ports : {&model.inputs(), &model.outputs()}) {
    for (const Engine::Port& port : *ports) {
      if (ports == &model.inputs() && shapes.emplace(port.name, port.shape).second && !is_fixed(port.shape))
        throw Error("the input '" + port.name + "' is " + to_text(port.shape) + ", so its shape must be given");
      const auto given = shapes.find(port.name);
      if (given == shapes.end()) continue;
      ++known;
      const auto fits = [](int64_t declared, int64_t size) { return declared < 0 || declared == size; };
      const Engine::Shape& shape = given->second;
      if (!is_fixed(shape) ||
          (!port.shape.empty() && !std::equal(port.shape.begin(), port.shape.end(), shape.begin(), shape.end(), fits)))
        throw Error("'" + port.name + "' is " + to_text(port.shape) + ", which " + to_text(shape) + " does not fit");
    }
  }
  for (const auto& entry : known < shapes.size() ? shapes : Engine::Shapes{}) {
    const auto is_it = [&](const Engine::Port& port) { return port.name == entry.first; };
    if (std::none_of(model.inputs().begin(), model.inputs().end(), is_it) &&
        std::none_of(model.outputs().begin(), model.outputs().end(), is_it))
      throw Error("the model has no input or output '" + entry.first + "'");
  }
  return shapes;
}

bool overlap(const Engine::Buffer& a, const Engine::Buffer& b) {
  const auto start = [](const Engine::Buffer& buffer) { return reinterpret_cast<uintptr_t>(buffer.data); };
  return a.data && b.data && std::max(start(a), start(b)) < std::min(start(a) + a.bytes, start(b) + b.bytes);
}

/// Unlike a thread's id, it is never given to another.
uint64_t thread_number() {
  static std::atomic<uint64_t> count{0};
  thread_local const uint64_t number = ++count;
  return number;
}

}  // namespace

Engine::Binding& Engine::Model::bind(const Shapes& shapes, Memory memory) {
  State& model = *state_;
  if (model.engine.provider == "cpu") memory = Memory::Host;
  if (memory == Memory::Device && model.engine.provider != "cuda") throw Error("device memory needs the provider cuda");
  const auto key = std::make_pair(memory, completed(shapes, *this));
  if (const auto found = model.bindings.find(key); found != model.bindings.end()) return *found->second;
  auto state = std::make_unique<Binding::State>(Binding::State{model, memory, -1, {}, {}, {}});
  for (const auto* ports : {&model.outputs, &model.inputs}) {
    for (const Port& port : *ports) {
      auto& slot = state->slots[port.name];
      slot.is_input = ports == &model.inputs;
      slot.has_shape = key.second.count(port.name) > 0;
      slot.buffer.type = port.type;
      if (slot.has_shape) slot.buffer.shape = key.second.at(port.name);
      slot.buffer.bytes = bytes_of(port.name, port.type, slot.buffer.shape);
    }
  }
  model.place(memory);
  state->binding = make(model.api, model.api.ReleaseIoBinding, model.api.CreateIoBinding, model.session.get());
  // A replay runs nothing on the host, so it would go on with the values that the capture saw.
  if (memory == Memory::Device && model.read_on_host.empty() && model.graph_count < model.options.max_cuda_graphs)
    state->graph_id = model.graph_count++;
  return *(model.bindings[key] = std::unique_ptr<Binding>(new Binding(std::move(state))));
}

void Engine::Model::release(Binding& binding) {
  if (binding.state_->graph_id >= 0) throw Error("a binding with a CUDA graph cannot be released");
  auto& bindings = state_->bindings;
  const auto found =
      std::find_if(bindings.begin(), bindings.end(), [&](const auto& entry) { return entry.second.get() == &binding; });
  if (found == bindings.end()) throw Error("the binding belongs to another model");
  bindings.erase(found);
}

Engine::Binding::State::Slot& Engine::Binding::State::slot(const std::string& name) {
  const auto found = slots.find(name);
  if (found == slots.end()) throw Error("the model has no input or output '" + name + "'");
  return found->second;
}

void Engine::Binding::State::bind(const std::string& name, Slot& slot, Owned<OrtValue> value) const {
  const OrtApi& api = model.api;
  check(api, (slot.is_input ? api.BindInput : api.BindOutput)(binding.get(), name.c_str(), value.get()));
  slot.buffer.data = call<void*>(api, api.GetTensorMutableData, value.get());
  slot.value = std::move(value);
}

Owned<OrtValue> Engine::Binding::State::new_tensor(const Buffer& like) const {
  const OrtApi& api = model.api;
  return make(api, api.ReleaseValue, api.CreateTensorAsOrtValue, model.place(memory).allocator.get(), like.shape.data(),
              like.shape.size(), static_cast<ONNXTensorElementDataType>(like.type));
}

void Engine::Binding::State::allocate(const std::string& name, Slot& slot) {
  if (!slot.value && slot.has_shape) bind(name, slot, new_tensor(slot.buffer));
}

void Engine::Binding::State::copy(void* to, void* from, size_t bytes) const {
  if (bytes == 0) return;
  if (memory == Memory::Device) return model.owner.device_copier().copy(to, from, bytes);
  std::memmove(to, from, bytes);
}

std::vector<Engine::Buffer> Engine::Binding::State::inputs_updated_in_place() const {
  std::vector<Buffer> updated;
  for (const auto& [name, input] : slots) {
    const Buffer& buffer = input.buffer;
    const auto writes_it = [&](const auto& entry) {
      return !entry.second.is_input && overlap(entry.second.buffer, buffer);
    };
    if (input.is_input && std::any_of(slots.begin(), slots.end(), writes_it)) updated.push_back(buffer);
  }
  return updated;
}

/// Binding an input is what copies it to where its nodes run.
void Engine::Binding::State::refresh_inputs() {
  const bool is_host = memory == Memory::Host;
  if (is_host ? model.engine.provider == "cpu" : model.read_on_host.empty()) return;
  // Those copies are not on the caller's stream, which may still be writing the input or replaying a graph.
  if (model.engine.stream && (!is_host || model.graph_count > 0)) model.owner.device_copier().wait();
  for (const auto& [name, each] : slots) {
    if (each.is_input && (is_host || model.read_on_host.count(name) > 0))
      check(model.api, model.api.BindInput(binding.get(), name.c_str(), each.value.get()));
  }
}

void Engine::Binding::State::execute(int id) const {
  const OrtApi& api = model.api;
  const auto options = make(api, api.ReleaseRunOptions, api.CreateRunOptions);
  check(api, api.RunOptionsSetRunLogSeverityLevel(options.get(), ORT_LOGGING_LEVEL_FATAL));
  // Without an id, the run would be taken for graph 0.
  if (model.options.max_cuda_graphs > 0)
    check(api, api.AddRunConfigEntry(options.get(), "gpu_graph_id", std::to_string(id).c_str()));
  const bool waits = model.engine.provider != "cpu" && (model.engine.stream == nullptr || memory == Memory::Host);
  if (model.engine.stream && !waits)
    check(api, api.AddRunConfigEntry(options.get(), "disable_synchronize_execution_providers", "1"));
  if (waits) check(api, api.SynchronizeBoundInputs(binding.get()));
  check(api, api.RunWithBinding(model.session.get(), options.get(), binding.get()));
  if (waits) check(api, api.SynchronizeBoundOutputs(binding.get()));
}

/// The run that captures executes the model several times, so what it updates in place is put back for one replay.
void Engine::Binding::State::capture_or_replay() {
  if (captured_on.count(thread_number()) > 0) return execute(graph_id);
  const OrtApi& api = model.api;
  const auto data_of = [&](const Owned<OrtValue>& value) {
    return call<void*>(api, api.GetTensorMutableData, value.get());
  };
  const std::vector<Buffer> updated = inputs_updated_in_place();
  std::vector<Owned<OrtValue>> saved;
  for (const Buffer& buffer : updated) copy(data_of(saved.emplace_back(new_tensor(buffer))), buffer.data, buffer.bytes);
  execute(graph_id);
  captured_on.insert(thread_number());
  for (size_t i = 0; i < updated.size(); ++i) copy(updated[i].data, data_of(saved[i]), updated[i].bytes);
  if (!updated.empty()) execute(graph_id);
}

/// Takes over an output that the runtime has allocated. One whose shape is as before keeps its memory.
void Engine::Binding::State::keep_output(const std::string& name, Owned<OrtValue> value) {
  const OrtApi& api = model.api;
  Slot& each = slots[name];
  const Shape shape =
      shape_in(api, make(api, api.ReleaseTensorTypeAndShapeInfo, api.GetTensorTypeAndShape, value.get()).get());
  each.varies = each.varies || (each.is_learned && shape != each.buffer.shape);
  const bool keeps_memory = each.is_learned && !each.varies;
  each.is_learned = true;
  each.has_shape = !each.varies;
  each.buffer.shape = shape;
  each.buffer.bytes = bytes_of(name, each.buffer.type, shape);
  const bool must_leave_arena = memory == Memory::Device && model.graph_count > 0;
  if (!keeps_memory && !must_leave_arena) return bind(name, each, std::move(value));
  bind(name, each, keeps_memory ? std::move(each.value) : new_tensor(each.buffer));
  copy(each.buffer.data, call<void*>(api, api.GetTensorMutableData, value.get()), each.buffer.bytes);
}

/// Lets the runtime allocate the outputs of unknown shape in one run that is not captured.
void Engine::Binding::State::learn_outputs(bool trusts_learned) {
  const OrtApi& api = model.api;
  const auto is_known = [&](const Slot& each) { return each.has_shape && (trusts_learned || !each.is_learned); };
  api.ClearBoundOutputs(binding.get());
  for (const Port& port : model.outputs) {
    const Slot& each = slots[port.name];
    check(api, is_known(each)
                   ? api.BindOutput(binding.get(), port.name.c_str(), each.value.get())
                   : api.BindOutputToDevice(binding.get(), port.name.c_str(), model.place(memory).info.get()));
  }
  try {
    execute(-1);
  } catch (const Error&) {
    for (auto& [name, each] : slots) {
      if (each.is_learned && each.has_shape) bind(name, each, std::move(each.value));
    }
    throw;
  }
  auto* allocator = call<OrtAllocator*>(api, api.GetAllocatorWithDefaultOptions);
  OrtValue** list = nullptr;
  size_t count = 0;
  check(api, api.GetBoundOutputValues(binding.get(), allocator, &list, &count));
  std::vector<Owned<OrtValue>> values;
  for (size_t i = 0; i < count; ++i) values.emplace_back(list[i], api.ReleaseValue);
  check(api, api.AllocatorFree(allocator, static_cast<void*>(list)));
  for (size_t i = 0; i < count; ++i) {
    if (!is_known(slots[model.outputs[i].name])) keep_output(model.outputs[i].name, std::move(values[i]));
  }
}

Engine::Binding::Binding(std::unique_ptr<State> state) : state_(std::move(state)) {}
Engine::Binding::~Binding() = default;

int Engine::Binding::graph_id() const { return state_->model.uses_graphs ? state_->graph_id : -1; }

const Engine::Buffer& Engine::Binding::input(const std::string& name) {
  State::Slot& slot = state_->slot(name);
  if (!slot.is_input) throw Error("'" + name + "' is an output");
  state_->allocate(name, slot);
  return slot.buffer;
}

const Engine::Buffer& Engine::Binding::output(const std::string& name) {
  State::Slot& slot = state_->slot(name);
  const auto& ports = state_->model.outputs;
  if (std::none_of(ports.begin(), ports.end(), [&](const Port& port) { return port.name == name; }))
    throw Error("'" + name + "' is an input");
  state_->allocate(name, slot);
  if (!slot.value) throw Error("the shape of '" + name + "' was not given, so it exists only after a run");
  return slot.buffer;
}

void Engine::Binding::use(const std::string& name, void* data) {
  State::Slot& slot = state_->slot(name);
  if (slot.value && slot.buffer.data == data) return;
  for (const Port& port : state_->model.outputs) {
    if (port.name != name || slot.has_shape || port.shape.empty() || !is_fixed(port.shape)) continue;
    slot.buffer.shape = port.shape;
    slot.buffer.bytes = bytes_of(name, port.type, port.shape);
    slot.has_shape = true;
  }
  if (!slot.has_shape) throw Error("to use your own memory for '" + name + "', give its shape");
  if (!state_->captured_on.empty()) throw Error("'" + name + "' cannot move, since a CUDA graph holds its address");
  if (data == nullptr && slot.buffer.bytes > 0) throw Error("the memory for '" + name + "' is null");
  const OrtApi& api = state_->model.api;
  const Buffer& buffer = slot.buffer;
  state_->bind(name, slot,
               make(api, api.ReleaseValue, api.CreateTensorWithDataAsOrtValue,
                    state_->model.place(state_->memory).info.get(), data, buffer.bytes, buffer.shape.data(),
                    buffer.shape.size(), static_cast<ONNXTensorElementDataType>(buffer.type)));
  slot.is_learned = false;
}

void Engine::Binding::run() {
  State& state = *state_;
  bool has_unknown = false;
  bool has_learned = false;
  for (auto& [name, slot] : state.slots) {
    if (slot.is_input && !slot.value && slot.buffer.bytes > 0)
      throw Error("the input '" + name + "' has not been written");
    state.allocate(name, slot);
    has_unknown = has_unknown || !slot.has_shape;
    has_learned = has_learned || slot.is_learned;
  }
  state.refresh_inputs();
  // A run fails when a learned shape depends on the data, and is made again. One that updates state must not be.
  const bool may_relearn = has_learned && state.graph_id < 0;
  if (may_relearn && !state.inputs_updated_in_place().empty()) return state.learn_outputs(false);
  try {
    // A graph is captured from the second run on then.
    if (has_unknown) return state.learn_outputs(true);
    if (graph_id() >= 0) return state.capture_or_replay();
    state.execute(-1);
  } catch (const Error&) {
    if (!may_relearn) throw;
    state.learn_outputs(false);
  }
}

}  // namespace onnxsmith
