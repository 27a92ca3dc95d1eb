#pragma once

// Field numbers of onnx.proto, for the fields that we interpret.

namespace onnxsmith::fields {

// NOLINTBEGIN(performance-enum-size)
namespace model {
enum { ir_version = 1, graph = 7, opset_import = 8, metadata = 14, training_info = 20, functions = 25 };
}
namespace opset {
enum { domain = 1, version = 2 };
}
namespace function {
enum {
  name = 1,
  input = 4,
  output = 5,
  node = 7,
  opset_import = 9,
  domain = 10,
  defaults = 11,
  value_info = 12,
  overload = 13
};
}
namespace graph {
enum { node = 1, name = 2, initializer = 5, input = 11, output = 12, value_info = 13, sparse_initializer = 15 };
}
namespace node {
enum { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7, overload = 8, metadata = 9 };
}
namespace attribute {
enum { name = 1, f = 2, i = 3, s = 4, t = 5, g = 6, floats = 7, ints = 8, strings = 9, tensors = 10, graphs = 11 };
enum { tp = 14, type_protos = 15, type = 20, reference = 21, sparse_tensor = 22, sparse_tensors = 23 };
}  // namespace attribute
namespace value_info {
enum { name = 1, type = 2 };
}
namespace type {
enum { tensor_type = 1, element = 1, shape = 2, dim = 1, dim_value = 1, dim_param = 2 };
}
namespace tensor {
enum {
  dims = 1,
  data_type = 2,
  segment = 3,
  float_data = 4,
  int32_data = 5,
  string_data = 6,
  int64_data = 7,
  name = 8
};
enum { raw_data = 9, double_data = 10, uint64_data = 11, external_data = 13, data_location = 14 };
}  // namespace tensor
namespace sparse {
enum { values = 1, indices = 2, dims = 3 };
}
namespace entry {
enum { key = 1, value = 2 };
}
// NOLINTEND(performance-enum-size)

}  // namespace onnxsmith::fields
