#include <algorithm>
#include <deque>

#include "base/text.h"
#include "io/onnx_encoder.h"
#include "ops/libonnx.h"
#include "ops/operands.h"
#include "ops/shape_rules.h"

namespace onnxsmith {
namespace {

/// Shows one of our nodes to libonnx. A symbolic size goes in as a parameter named by its number.
class NodeView final : public onnx::InferenceContext {
 public:
  explicit NodeView(const Node& node)
      : node_(node), proto_(parse_proto<onnx::NodeProto>(encode_signature(node))), outputs_(node.outputs().size()) {
    for (const Value* input : node.inputs()) inputs_.push_back(input ? type_proto(input->facts) : onnx::TypeProto{});
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    const auto found = std::ranges::find(proto_.attribute(), name, &onnx::AttributeProto::name);
    return found == proto_.attribute().end() ? nullptr : &*found;
  }
  size_t getNumInputs() const override { return inputs_.size(); }
  const onnx::TypeProto* getInputType(size_t index) const override {
    return node_.input(index) ? &inputs_[index] : nullptr;
  }
  size_t getNumOutputs() const override { return outputs_.size(); }
  onnx::TypeProto* getOutputType(size_t index) override { return &outputs_.at(index); }
  bool hasOutput(size_t index) override { return node_.output(index) != nullptr; }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override { return nullptr; }
  const onnx::SparseTensorProto* getInputSparseData(size_t /*index*/) const override { return nullptr; }
  const onnx::TensorShapeProto* getSymbolicInput(size_t /*index*/) const override { return nullptr; }

  const onnx::TensorProto* getInputData(size_t index) const override {
    constexpr uint64_t largest_shown = 1024;
    const Value* input = node_.input(index);
    if (input == nullptr) return nullptr;
    std::optional<Tensor> tensor;
    if (input->constant() && input->constant()->byte_size() <= largest_shown) {
      tensor = *input->constant();
    } else if (const auto values = constant_ints(input)) {
      tensor = Tensor::from_integers(input->type(), input->facts.static_shape().value(), *values);
    }
    return tensor ? &data_.emplace_back(parse_proto<onnx::TensorProto>(encode_tensor(*tensor))) : nullptr;
  }

  Facts output_facts(size_t index) const {
    const onnx::TypeProto& type = outputs_[index];
    if (!type.has_tensor_type()) return {.other_type = without_shapes(type).SerializeAsString()};
    Facts facts{static_cast<ElementType>(type.tensor_type().elem_type())};
    if (!type.tensor_type().has_shape()) return facts;
    facts.shape.emplace();
    for (const auto& dim : type.tensor_type().shape().dim()) {
      if (dim.has_dim_value() && dim.dim_value() >= 0) {
        facts.shape->emplace_back(dim.dim_value());
      } else {
        const auto number = parse_integer(dim.dim_param());
        facts.shape->push_back(number ? symbols_.at(*number) : Dim::unknown_size());
      }
    }
    return facts;
  }

 private:
  /// The elements of a sequence may differ in shape, and symbol numbers mean nothing to the next node.
  static onnx::TypeProto without_shapes(onnx::TypeProto type) {
    onnx::TypeProto* inner = &type;
    while (inner->has_sequence_type() || inner->has_optional_type()) {
      inner = inner->has_sequence_type() ? inner->mutable_sequence_type()->mutable_elem_type()
                                         : inner->mutable_optional_type()->mutable_elem_type();
    }
    if (inner->has_tensor_type()) inner->mutable_tensor_type()->clear_shape();
    return type;
  }

  onnx::TypeProto type_proto(const Facts& facts) {
    if (!facts.other_type.empty()) return without_shapes(parse_proto<onnx::TypeProto>(facts.other_type));
    onnx::TypeProto type;
    type.mutable_tensor_type()->set_elem_type(static_cast<int>(facts.type));
    if (!facts.shape) return type;
    auto* shape = type.mutable_tensor_type()->mutable_shape();
    for (const Dim dim : *facts.shape) {
      if (dim.is_constant()) {
        shape->add_dim()->set_dim_value(*dim.constant());
        continue;
      }
      if (!std::ranges::contains(symbols_, dim)) symbols_.push_back(dim);
      shape->add_dim()->set_dim_param(std::to_string(std::ranges::find(symbols_, dim) - symbols_.begin()));
    }
    return type;
  }

  const Node& node_;
  onnx::NodeProto proto_;
  Dims symbols_;
  std::vector<onnx::TypeProto> inputs_;
  std::vector<onnx::TypeProto> outputs_;
  mutable std::deque<onnx::TensorProto> data_;
};

}  // namespace

bool infer_with_libonnx(ShapeContext& context, const Opsets& opsets) {
  const Node& node = context.node;
  const onnx::OpSchema* schema = find_schema(node.kind(), opsets.version(domain_of(node.kind())));
  const auto is_typed = [](const Value* input) {
    return !input || is_known(input->type()) || !input->facts.other_type.empty();
  };
  // libonnx divides by the number of outputs that a Split states.
  if (node.is("Split") && node.int_or("num_outputs", 1) < 1) return false;
  if (!schema || !node.subgraphs().empty() || !std::ranges::all_of(node.inputs(), is_typed)) return false;
  try {
    NodeView view(node);
    if (schema->has_type_and_shape_inference_function()) schema->GetTypeAndShapeInferenceFunction()(view);
    schema->CheckInputOutputType(view);  // fills in types that follow from the type constraints
    for (size_t i = 0; i < context.outputs.size(); ++i) context.outputs[i] = view.output_facts(i);
    return true;
  } catch (const std::exception&) {
    return false;  // inference is best effort; the runtime reports a node that is really invalid
  }
}

}  // namespace onnxsmith
