#pragma once

#include "importers/checkpoint.h"
#include "rewrite/builder.h"

namespace onnxsmith {

/// Whether NetworkBuilder has the activation that transformers calls so.
bool is_activation(const std::string& name);

/// An input or an output. A size is a number or a name.
struct Signature {
  std::string name;
  ElementType type;
  std::vector<std::string> sizes;
};

/// Builds an fp32 model from a checkpoint's layers, with private operators wherever a target may have a fused form.
class NetworkBuilder {
 public:
  NetworkBuilder(Checkpoint& checkpoint, const std::vector<Signature>& inputs, int64_t opset);

  const Builder& ops() const { return builder_; }
  Checkpoint& checkpoint() const { return checkpoint_; }
  Rewriter& rewriter() { return rewriter_; }
  /// Null when there is none.
  Value* input(const std::string& name) const;

  Value* constant(const std::string& name, const Tensor& tensor) const;
  Value* weight(const std::string& name, const Ints& dims) { return constant(name, checkpoint_.take(name, dims)); }

  /// PyTorch's Linear: weights [outputs, inputs], and perhaps a bias.
  struct Linear {
    std::string module;
    Tensor weights;
    std::optional<Tensor> bias;

    /// Some of its outputs, under another name.
    Linear part(std::string name, int64_t first, int64_t count) const;
  };
  Linear linear(const std::string& module, int64_t inputs, int64_t outputs, bool has_bias);
  /// The outputs of several side by side.
  static Linear joined(std::string module, const std::vector<Linear>& parts);
  Value* apply(const Linear& layer, Value* x) const;

  /// Along the last axis.
  Values split(Value* x, const Ints& widths);
  Value* times(Value* x, float factor) const;
  /// The gain is the stored one plus `offset`.
  Value* rms_norm(const std::string& module, Value* x, int64_t width, float epsilon, float offset = 0);
  Value* layer_norm(const std::string& module, Value* x, int64_t width, float epsilon);
  Value* activation(const std::string& name, Value* x) const;

  /// Names the node that makes `value` as onnxruntime-genai's builder would, such as
  /// /model/layers.0/attn/o_proj/MatMul.
  static Value* named(const std::string& module, Value* value);

  void add_output(const Signature& signature, Value* value) const;
  /// The builder is spent afterwards.
  Model finish();

 private:
  Checkpoint& checkpoint_;
  Model model_;
  Inference inference_{model_};
  Rewriter rewriter_{model_, inference_};
  Builder builder_{rewriter_};
};

}  // namespace onnxsmith
