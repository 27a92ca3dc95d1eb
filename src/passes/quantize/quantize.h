#pragma once

#include <cmath>
#include <map>
#include <unordered_set>

#include "passes/quantize/selection.h"
#include "rewrite/driver.h"
#include "target/target.h"
#include "tensor/block_codecs.h"
#include "tensor/quantize_ops.h"

namespace onnxsmith {

inline constexpr const char* product_kind = "com.microsoft::MatMulNBits";
inline constexpr const char* lookup_kind = "com.microsoft::GatherBlockQuantized";

struct QuantizeOptions {
  enum class Method : uint8_t { Rtn, Search, Calibrated };
  Method method = Method::Search;
  /// How the layers that get integer kernels scale their inputs. With None, all layers are stored in blocks.
  enum class Activations : uint8_t { None, Auto, Dynamic, Static };
  Activations activations = Activations::None;
  bool has_data = false;
  /// For an NPU that computes in integers only: the bits that every tensor gets. 0 for all other targets.
  int bits_everywhere = 0;
  /// Queries and keys are rounded too.
  bool has_integer_scores = false;
  /// As in Target.
  bool has_post_ops = false;
  bool has_signed_activations = false;
  /// Their ranges are, so that a signed one's zero point is 0.
  bool has_symmetric_activations = false;
  bool has_unsigned_weights = false;
  bool has_float_biases = false;
  float least_range = 0;
  /// Whether layers that get one token at a time can be left to blocks.
  bool has_blocks = true;
  /// The only operators to quantize; any if it is empty.
  std::vector<std::string> operators;

  /// The scales' type follows each layer's.
  BlockFormat format;
  std::optional<int64_t> accuracy_level;
  /// DequantizeLinear before standard operators, in place of ONNX Runtime's own.
  bool is_standard = false;
  bool takes_products = true;
  bool takes_embeddings = false;
  /// Also matrices so flat that their blocks' padding makes them grow.
  bool takes_any_size = false;
  std::optional<double> bits_per_weight;
  std::vector<std::string> included;
  std::vector<std::string> excluded;
  /// Nodes that are taken even though their kind is not.
  std::vector<std::string> added_nodes;
  /// Leave the layers that read raw inputs in floats; see RawValue.
  bool spares_raw_inputs = true;
  /// No bits were asked for, so weights that come quantized decide them.
  bool follows_source = false;

  /// Steps for a matrix that loses too much. With 8 bits, its layers' inputs stay floats.
  enum class Raised : uint8_t { To8Bits, ToFloats };
  /// By Layer::name.
  std::map<std::string, Raised> raised;

  bool has_integer_kernels() const { return activations != Activations::None; }
  bool has_static_scales() const { return has_data && has_integer_kernels() && activations != Activations::Dynamic; }
  /// Whether the user's list of operators lets this node have integers.
  bool takes(const Node& node) const;
};

inline std::string_view name_of(QuantizeOptions::Method method) {
  return method == QuantizeOptions::Method::Rtn ? "rtn"
                                                : (method == QuantizeOptions::Method::Search ? "search" : "calibrated");
}

/// Refuses a setting that the target's kernels lack or get wrong.
void check_quantize_options(const QuantizeOptions& options, const Target& target);

/// Whether the target reads 8-bit weights in the chosen form.
bool has_8_bits(const QuantizeOptions& options, const Target& target);

/// One matrix to be stored in few bits, and all that read it.
struct Layer {
  /// [K, N]; for a table, its transpose.
  Tensor weights;
  std::string name;
  BlockFormat format;
  /// MatMul and Gemm nodes.
  std::vector<Node*> products;
  /// Gather nodes.
  std::vector<Node*> lookups;
  /// Its inputs must not be rounded to 8 bits.
  bool needs_float_inputs = false;
  /// In a model that comes quantized: how the columns were stored, with null for floats.
  std::set<const BlockCodec*> codecs;

  WeightMatrix matrix() const { return {weights, name}; }
};

/// Weights that stay in float, or a layer that computes in float.
struct Skipped {
  std::string where;
  std::string reason;
  uint64_t bytes = 0;
};

/// What an activation is clamped to besides being rounded, in levels, because a Relu or a Clip was fused into that.
struct Clamp {
  float low = -INFINITY;
  float high = INFINITY;
  /// Its readers make next to nothing of lower levels, so cutting those off is no error.
  float lowest_read = -INFINITY;
};

/// What a quantized value stands for, so that the check can undo the rounding.
struct FloatSource {
  enum class Kind : uint8_t { Blocks, Levels, Activation };

  /// For Blocks the matrix [K, N], and for Levels those before they were rounded.
  Tensor weights;
  /// The layer's, which is the same however the model is quantized.
  std::string name;
  Kind kind = Kind::Blocks;
  Clamp clamp;
};
using QuantizedValues = std::vector<std::pair<Value*, FloatSource>>;

struct Layers {
  std::vector<Layer> chosen;
  std::vector<Skipped> skipped;
};

/// Takes the product out of fused operators that hold selected weights.
Rules projection_rules(const Selection& selection);
/// Whether products that read one value differ in being selected, and so must not be merged.
bool splits_projections(const Model& model, const Selection& selection);

/// The layers to be stored in blocks, among the nodes that are not `settled` otherwise.
Layers find_layers(const Model& model, const Target& target, const QuantizeOptions& options, const Selection& selection,
                   const std::unordered_set<const Node*>& settled);

/// Adds to `skipped` the other float weights of a quantized model that matter to its size or its time.
void list_float_weights(const Model& model, const QuantizeOptions& options, const Selection& selection,
                        std::vector<Skipped>& skipped);

/// Lets the layer's readers use `stored`. Returns the constant that holds its levels.
Value* store_quantized(Rewriter& rewriter, const Layer& layer, const QuantizedMatrix& stored, const Target& target,
                       const QuantizeOptions& options);

/// The opset that has a scale for each channel in DequantizeLinear, and 8-bit types in the operators that move data.
inline constexpr int64_t integer_opset = 13;
/// The opset that has blocks and 4-bit types in DequantizeLinear.
inline constexpr int64_t block_dequantize_opset = 21;

}  // namespace onnxsmith
