#pragma once

#include <algorithm>
#include <set>

#include "api.h"

namespace onnxsmith {
namespace ort {

/// The first that tells CUDA graphs apart by an id.
constexpr uint32_t api_version = 18;

/// Allocates outside a session's arena. A CUDA graph goes on writing to the arena's memory that its run has given back.
struct ReservingAllocator : OrtAllocator {
  explicit ReservingAllocator(Owned<OrtAllocator> of_session);

  Owned<OrtAllocator> arena;
  size_t live_blocks = 0;
};

/// Copies device memory with a session of one Identity, since the C API has no call for it before 1.23.
class DeviceCopier {
 public:
  DeviceCopier(const OrtApi& api, OrtEnv* environment, Engine::Options engine);

  /// Returns when the copy is done.
  void copy(void* to, void* from, size_t bytes) const;
  /// Waits for all that the device has been given to do.
  void wait() const;

 private:
  const OrtApi& api_;
  Owned<OrtMemoryInfo> device_;
  Owned<OrtSession> session_;
  Owned<OrtIoBinding> binding_;
};

}  // namespace ort

struct Engine::State {
  const ort::DeviceCopier& device_copier();

  Options options;
  const OrtApi& api;
  ort::Owned<OrtEnv> environment;
  std::unique_ptr<ort::DeviceCopier> copier;
  std::map<std::string, std::unique_ptr<Model>> models;
};

struct Engine::Model::State {
  /// Where tensors are, and what allocates there.
  struct Place {
    ort::Owned<OrtMemoryInfo> info;
    ort::Owned<OrtAllocator> allocator;
  };

  const Place& place(Memory memory);
  std::set<std::string> find_inputs_read_on_host(ort::ReservingAllocator& device) const;

  Engine::State& owner;
  const OrtApi& api;
  const Options& engine;
  ModelOptions options;
  ort::Owned<OrtSession> session;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<Memory, Place> places;
  /// Known once device memory is in use.
  std::set<std::string> read_on_host;
  int graph_count = 0;
  bool uses_graphs = true;
  /// Last, since they hold memory of the allocators.
  std::map<std::pair<Memory, Shapes>, std::unique_ptr<Binding>> bindings;
};

struct Engine::Binding::State {
  struct Slot {
    Buffer buffer;
    bool is_input = false;
    bool has_shape = false;
    /// The runtime allocates it in every run.
    bool varies = false;
    /// The runtime chose its shape.
    bool is_learned = false;
    ort::Owned<OrtValue> value;
  };

  Slot& slot(const std::string& name);
  void bind(const std::string& name, Slot& slot, ort::Owned<OrtValue> value) const;
  ort::Owned<OrtValue> new_tensor(const Buffer& like) const;
  void allocate(const std::string& name, Slot& slot);
  void copy(void* to, void* from, size_t bytes) const;
  std::vector<Buffer> inputs_updated_in_place() const;
  void refresh_inputs();
  void execute(int id) const;
  void capture_or_replay();
  void keep_output(const std::string& name, ort::Owned<OrtValue> value);
  void learn_outputs(bool trusts_learned);

  Model::State& model;
  Memory memory;
  int graph_id = -1;
  /// The runtime keeps a graph for each thread.
  std::set<uint64_t> captured_on;
  std::map<std::string, Slot> slots;
  ort::Owned<OrtIoBinding> binding;
};

}  // namespace onnxsmith
