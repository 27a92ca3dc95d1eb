// Runs ONNX models in ONNX Runtime with inputs and outputs that are bound once and reused. Needs C++17.

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct OrtApi;

namespace onnxsmith {

/// Several named models on one provider and device. Not for use by two threads at a time.
class Engine {
 public:
  /// All failures, ONNX Runtime's included.
  class Error : public std::runtime_error {
   public:
    using std::runtime_error::runtime_error;
  };

  using Shape = std::vector<int64_t>;
  using Shapes = std::map<std::string, Shape>;

  struct Options {
    /// "cpu", "cuda", "dml", or a name such as "webgpu". One that the runtime lacks is an error.
    std::string provider = "cpu";
    std::map<std::string, std::string> provider_options;
    int device_id = 0;
    /// A cudaStream_t to compute on. A run then returns without waiting for it.
    void* stream = nullptr;
    /// 0 means one for each core.
    int threads = 0;
    /// Whether threads keep a core busy for a moment after a run, which makes the next start sooner.
    bool spins = true;
    /// ONNX Runtime 1.18 or later, as dlopen takes it.
    std::string library = "libonnxruntime.so.1";
    /// In the place of `library`, for a program that links ONNX Runtime itself.
    const OrtApi* api = nullptr;
    /// The library of a plugin that has the provider, such as libonnxruntime_providers_webgpu.so. It needs ONNX Runtime
    /// 1.23 or later, and headers as new.
    std::string plugin;
  };

  struct ModelOptions {
    /// Switches the runtime's own graph optimization off.
    bool is_optimized = false;
    /// So many sets of shapes in device memory get a CUDA graph. Later ones run without, and so does a model with
    /// an input that is read on the CPU.
    int max_cuda_graphs = 0;
    /// Where the runtime records the time of each node; see Model::end_profiling.
    std::string profile_prefix;
  };

  /// An input or an output as the model declares it.
  struct Port {
    std::string name;
    /// An ONNXTensorElementDataType: 1 for float, 7 for int64, 10 for float16.
    int32_t type = 0;
    /// -1 for a dynamic size.
    Shape shape;
  };

  /// Bound memory, which the Binding or the caller owns.
  struct Buffer {
    void* data = nullptr;
    size_t bytes = 0;
    int32_t type = 0;
    Shape shape;
  };

  /// On a CUDA device the caller moves the data in and out, and CUDA graphs can be used.
  enum class Memory : uint8_t { Host, Device };

  class Model;

  /// The inputs and outputs of a model for one set of shapes.
  class Binding {
   public:
    Binding(const Binding&) = delete;
    Binding& operator=(const Binding&) = delete;
    ~Binding();

    /// To write into before a run. Its address stays the same.
    const Buffer& input(const std::string& name);
    /// The next run overwrites it. An output whose shape was not given exists after the first run, and its address
    /// stays the same unless its shape depends on the data.
    const Buffer& output(const std::string& name);

    /// Binds an input or an output to the caller's memory, which may be another binding's. It must have room for the
    /// shape, and outlive the runs. A captured CUDA graph's addresses cannot change. An output in an input's memory is
    /// updated once in each run.
    void use(const std::string& name, void* data);

    void run();

    /// The id of its CUDA graph, or -1 when its runs are not captured.
    int graph_id() const;

   private:
    friend class Model;
    struct State;
    explicit Binding(std::unique_ptr<State> state);
    std::unique_ptr<State> state_;
  };

  class Model {
   public:
    Model(const Model&) = delete;
    Model& operator=(const Model&) = delete;
    ~Model();

    const std::vector<Port>& inputs() const;
    const std::vector<Port>& outputs() const;

    /// The binding for these shapes, made on first use. Inputs of fixed shape may be left out, and so may outputs.
    Binding& bind(const Shapes& shapes, Memory memory = Memory::Host);
    /// Frees a binding. One with a CUDA graph lives as long as the model.
    void release(Binding& binding);

    /// While off, no run captures or replays a graph.
    void use_cuda_graphs(bool is_on);

    /// Returns the path of the runtime's JSON trace.
    std::string end_profiling();

   private:
    friend class Engine;
    friend class Binding;
    struct State;
    explicit Model(std::unique_ptr<State> state);
    std::unique_ptr<State> state_;
  };

  Engine();
  explicit Engine(Options options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  /// Refuses a name that is taken.
  Model& load(const std::string& name, const std::string& path);
  Model& load(const std::string& name, const std::string& path, const ModelOptions& options);
  Model& model(const std::string& name);
  void unload(const std::string& name);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace onnxsmith
