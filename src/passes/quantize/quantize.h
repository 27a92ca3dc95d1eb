#pragma once

#include <map>

#include "passes/quantize/selection.h"
#include "rewrite/driver.h"
#include "target/target.h"
#include "tensor/quantize_ops.h"

namespace onnxsmith {

inline constexpr const char* product_kind = "com.microsoft::MatMulNBits";
inline constexpr const char* lookup_kind = "com.microsoft::GatherBlockQuantized";

struct QuantizeOptions {
  enum class Method : uint8_t { Rtn, Search, Calibrated };
  Method method = Method::Search;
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

  /// Steps for a matrix that loses too much. With 8 bits, its layers' inputs stay floats.
  enum class Raised : uint8_t { To8Bits, ToFloats };
  /// By Layer::name.
  std::map<std::string, Raised> raised;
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

  WeightMatrix matrix() const { return {weights, name}; }
};

struct Layers {
  struct Skipped {
    std::string where;
    std::string reason;
  };
  std::vector<Layer> chosen;
  std::vector<Skipped> skipped;
};

/// Takes the product out of fused operators that hold selected weights.
Rules projection_rules(const Selection& selection);
/// Whether products that read one value differ in being selected, and so must not be merged.
bool splits_projections(const Model& model, const Selection& selection);

Layers find_layers(const Model& model, const Target& target, const QuantizeOptions& options,
                   const Selection& selection);

/// Lets the layer's readers use `stored`. Returns the constant that holds its levels.
Value* store_quantized(Rewriter& rewriter, const Layer& layer, const QuantizedMatrix& stored, const Target& target,
                       const QuantizeOptions& options);

/// The opset that has blocks and 4-bit types in DequantizeLinear.
inline constexpr int64_t block_dequantize_opset = 21;

}  // namespace onnxsmith
