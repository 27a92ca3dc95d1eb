#include "runtime/openvino.h"

#include <algorithm>
#include <array>

#include "base/parallel.h"
#include "base/stopwatch.h"
#include "base/system.h"
#include "base/text.h"
#include "io/model_reader.h"

namespace onnxsmith {
namespace {

struct Shape {
  int64_t rank = 0;
  const int64_t* dims = nullptr;
};

/// By their numbers in ov_element_type_e.
constexpr auto types = [] {
  using enum ElementType;
  return std::to_array<std::pair<ElementType, int>>({{Bool, 1},
                                                     {Bfloat16, 2},
                                                     {Float16, 3},
                                                     {Float, 4},
                                                     {Double, 5},
                                                     {Int8, 7},
                                                     {Int16, 8},
                                                     {Int32, 9},
                                                     {Int64, 10},
                                                     {Uint8, 16},
                                                     {Uint16, 17},
                                                     {Uint32, 18},
                                                     {Uint64, 19}});
}();

}  // namespace

void* OpenVinoModel::symbol(const char* name) const {
  void* found = find_symbol(library_, name);
  if (found == nullptr) throw RunError(text("this OpenVINO has no {}", name));
  return found;
}

template <class... Args>
void OpenVinoModel::call(const char* function, Args... args) const {
  if (reinterpret_cast<int (*)(Args...)>(symbol(function))(args...) == 0) return;
  const char* message = reinterpret_cast<const char* (*)()>(symbol("ov_get_last_err_msg"))();
  throw RunError(message ? message : function);
}

template <class... Args>
OpenVinoModel::Handle OpenVinoModel::make(const char* release, const char* function, Args... args) const {
  void* made = nullptr;
  call(function, args..., &made);
  return {made, reinterpret_cast<void (*)(void*)>(symbol(release))};
}

OpenVinoModel::OpenVinoModel(const Path& library, const Path& model) : library_(open_library(library)) {
  if (library_ == nullptr) throw RunError(text("{} cannot be loaded", library.string()));
  for (const Model read = read_model(model).model; const Port& port : read.graph->ports) outputs_.push_back(port.name);
  core_ = make("ov_core_free", "ov_core_create");
  // Some processors would get bf16, whose rounding is no fault of the model.
  using Compile = int (*)(void*, const char*, const char*, size_t, void**, ...);
  void* compiled = nullptr;
  const std::string threads = std::to_string(thread_count());
  if (reinterpret_cast<Compile>(symbol("ov_core_compile_model_from_file"))(
          core_.get(), std::filesystem::absolute(model).c_str(), "CPU", 4, &compiled, "INFERENCE_PRECISION_HINT", "f32",
          "INFERENCE_NUM_THREADS", threads.c_str()) != 0)
    throw RunError(reinterpret_cast<const char* (*)()>(symbol("ov_get_last_err_msg"))());
  compiled_ = {compiled, reinterpret_cast<void (*)(void*)>(symbol("ov_compiled_model_free"))};
  request_ = make("ov_infer_request_free", "ov_compiled_model_create_infer_request", compiled);
}

OpenVinoModel::Handle OpenVinoModel::to_openvino(const Tensor& tensor) const {
  const auto* type = std::ranges::find(types, tensor.type(), &std::pair<ElementType, int>::first);
  if (type == types.end()) throw RunError(text("OpenVINO is not fed {} here", name_of(tensor.type())));
  const int64_t none = 0;
  Handle made = make("ov_tensor_free", "ov_tensor_create", type->second,
                     Shape{tensor.rank(), tensor.rank() == 0 ? &none : tensor.dims().data()});
  void* data = nullptr;
  call("ov_tensor_data", made.get(), &data);
  if (tensor.count() > 0) tensor.read(0, {static_cast<std::byte*>(data), tensor.byte_size()});
  return made;
}

Tensor OpenVinoModel::from_openvino(void* tensor) const {
  int number = 0;
  Shape shape;
  void* data = nullptr;
  call("ov_tensor_get_element_type", tensor, &number);
  call("ov_tensor_get_shape", tensor, &shape);
  const Ints dims(shape.dims, shape.dims + shape.rank);
  if (shape.rank > 0) call("ov_shape_free", &shape);
  call("ov_tensor_data", tensor, &data);
  const auto* type = std::ranges::find(types, number, &std::pair<ElementType, int>::second);
  if (type == types.end()) throw RunError("an output has an element type that is not supported");
  const auto* bytes = static_cast<const std::byte*>(data);
  return Tensor::from_bytes(type->first, dims,
                            Bytes(bytes, bytes + packed_size(type->first, element_count(dims).value())));
}

std::vector<Output> OpenVinoModel::run(const Feeds& feeds, double& seconds) const {
  for (const auto& [name, tensor] : feeds) {
    void* port = nullptr;
    // It drops an input that nothing reads.
    if (reinterpret_cast<int (*)(void*, const char*, void**)>(symbol("ov_compiled_model_input_by_name"))(
            compiled_.get(), name.c_str(), &port) != 0)
      continue;
    const Handle held(port, reinterpret_cast<void (*)(void*)>(symbol("ov_output_const_port_free")));
    call("ov_infer_request_set_tensor_by_const_port", request_.get(), port, to_openvino(tensor).get());
  }
  const Stopwatch stopwatch;
  call("ov_infer_request_infer", request_.get());
  seconds += stopwatch.seconds();
  std::vector<Output> outputs;
  for (const std::string& name : outputs_) {
    const Handle tensor =
        make("ov_tensor_free", "ov_infer_request_get_output_tensor_by_index", request_.get(), outputs.size());
    outputs.push_back({name, {from_openvino(tensor.get())}});
  }
  return outputs;
}

}  // namespace onnxsmith
