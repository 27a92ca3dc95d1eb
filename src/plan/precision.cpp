#include "plan/precision.h"

#include "base/error.h"
#include "target/kernel_registry.h"
#include "target/oldest_runtime.h"

namespace onnxsmith {
namespace {

using enum Precision::Compute;
using enum Precision::Storage;

/// MatMulNBits rounds its activations to int8 at this accuracy level.
constexpr int64_t int8_level = 4;

bool is_qdq(const Request& request, const Target& target) {
  if (target.is_standard_only && request.word("quant_format") == "QOperator")
    refuse("target {} has the QDQ form only", target.name);
  return target.is_standard_only || request.word("quant_format") == "QDQ";
}

/// A flag that only has a meaning for weights in blocks, or nothing.
std::string flag_for_blocks(const Request& request, bool is_standard) {
  for (const Option* option : request.given(Option::Blocks)) {
    if (option->key != "symmetric" || !is_standard) return option->flag();
  }
  const bool rounds_blocks =
      request.has("method") && request.word("method") != "calibrated" && !request.has("activations");
  return rounds_blocks ? "--method " + request.word("method") : "";
}

QuantizeOptions::Activations activations_of(const Request& request, const Target& target, Precision::Storage weights) {
  using enum QuantizeOptions::Activations;
  if (request.is_for(command::import)) return None;
  const std::string asked = request.word("activations");
  if (target.provider_chip && (asked == "auto" || asked == "static")) return Static;
  if (target.provider_chip) refuse("--activations {}: target {} has static scales only", asked, target.name);
  const bool is_standard = is_qdq(request, target);
  const bool has_kernels = target.has_int8_activations || target.is_standard_only;
  const std::string blocks = flag_for_blocks(request, is_standard);
  if (asked == "float" && request.integer("accuracy_level") == int8_level)
    refuse("--activations float and --accuracy-level 4 contradict each other");
  if (asked == "float") return None;
  if (asked == "auto") {
    const bool gains = weights == Int8 && has_kernels && blocks.empty() && !request.flag("float16");
    // Standard operators have no fast form with scales that are found at run time.
    return gains && (!is_standard || request.has("data")) ? Auto : None;
  }
  if (weights != Int8) refuse("--activations {} needs --precision int8", asked);
  if (!blocks.empty()) refuse("{} is for weights in blocks, which --activations {} does not use", blocks, asked);
  if (!has_kernels || request.flag("float16"))
    refuse(
        "--activations {}: ONNX Runtime's integer kernels are for the CPU in fp32; --target onnx writes QDQ for others",
        asked);
  if (asked == "static" && !request.has("data"))
    refuse("--activations static needs real inputs; give them with --data");
  return asked == "static" ? Static : Dynamic;
}

void choose_integer_types(const Request& request, QuantizeOptions& options) {
  const bool is_static_qdq = options.is_standard && options.has_static_scales();
  if (request.flag("symmetric_activations") && (!is_static_qdq || options.bits_everywhere > 0))
    refuse("--symmetric-activations needs --precision int8 with --data, and --target onnx or --quant-format QDQ");
  const bool is_symmetric = is_static_qdq && (request.flag("symmetric_activations") || request.has("symmetric"));
  options.has_signed_activations =
      request.has("activation_type") ? request.word("activation_type") == "qint8" : is_symmetric;
  options.has_symmetric_activations = is_symmetric || request.flag("calib_tensor_range_symmetric");
  options.has_unsigned_weights = request.word("weight_type") == "quint8";
  options.has_float_biases = is_symmetric || request.flag("disable_quantize_bias");
  options.least_range = static_cast<float>(request.real("minimum_real_range").value_or(0));
  if (options.has_float_biases && !options.is_standard) refuse("--disable_quantize_bias needs --quant_format qdq");
  if (options.has_signed_activations && options.has_unsigned_weights)
    refuse("--activation_type qint8 needs --weight_type qint8");
}

Precision for_npu(const std::string& asked) {
  if (asked == "fp32" || asked == "int4") refuse("--precision {}: the NPU computes in fp16 or int8", asked);
  // The vendor's compiler takes fp32, and converts by itself.
  return asked == "int8" ? Precision{Fp32, Int8, Int8} : Precision{Fp32};
}

Precision for_provider_chip(const Request& request, const Target& target) {
  const std::string asked = request.word("precision");
  if (request.is_for(command::quantize)) refuse("for target {}, use optimize", target.name);
  if ((!asked.empty() && asked != "int8") || request.flag("float16"))
    refuse("--precision {}: target {} computes in integers; --activation-bits chooses 16 or 8",
           asked.empty() ? "fp16" : asked, target.name);
  if (const std::string flag = flag_for_blocks(request, true); !flag.empty() && !flag.starts_with("--method"))
    refuse("{} is for weights in blocks, which target {} does not have", flag, target.name);
  if (!request.has("data")) refuse("target {} takes its scales from real inputs; give them with --data", target.name);
  return {Fp32, Int8, Int8};
}

/// A decoder needs them for its attention, which has long had one, and for its norms, which got theirs last.
void refuse_without_bf16_kernels(const Target& target) {
  const auto has_it = [&](const char* kind) {
    return target.registry && target.registry().has_type(kind, ElementType::Bfloat16, target.runtime);
  };
  if (!has_it("com.microsoft::GroupQueryAttention") || !has_it("com.microsoft::SkipSimplifiedLayerNormalization"))
    refuse("--precision bf16: only cuda has its kernels, from ONNX Runtime 1.23 on; fp32 has the same range");
}

}  // namespace

Precision precision_of(const Request& request, const Target& target) {
  const std::string asked = request.word("precision");
  const bool imports = request.is_for(command::import);
  if (target.chip && request.is_for(command::quantize))
    refuse("for target {}, use optimize --precision int8 --compile", target.name);
  if (request.has("activation_bits") && !target.provider_chip) refuse("--activation-bits needs --target qnn");
  if (target.chip) return for_npu(asked);
  if (target.provider_chip) return for_provider_chip(request, target);
  if (request.has("weights") && asked.starts_with("int"))
    refuse("--precision {}: with --weights, choose from fp32, fp16, bf16", asked);
  if (request.flag("float16") && asked == "fp32") refuse("--float16 and --precision fp32 contradict each other");

  const std::string weights =
      request.has("weights") ? request.word("weights") : (imports && asked.empty() ? "int4" : asked);
  Precision precision{.weights = weights == "int4" ? Int4 : (weights == "int8" ? Int8 : Float)};
  if (asked == "bf16") {
    refuse_without_bf16_kernels(target);
    precision.compute = Bf16;
  } else if (asked.starts_with("fp") || request.flag("float16")) {
    precision.compute = asked == "fp32" ? Fp32 : Fp16;
  } else if (imports || (precision.has_integers() && request.is_for(command::optimize) && !target.is_standard_only)) {
    // Beside quantized weights, the rest of a model has the float type that its target is fastest in.
    precision.compute = target.computes_in_fp16 ? Fp16 : Fp32;
  }
  const bool has_kernels = precision.has_integers() &&
                           activations_of(request, target, precision.weights) != QuantizeOptions::Activations::None;
  // Their inputs and results are fp32.
  if (has_kernels && request.is_for(command::optimize)) precision.compute = Fp32;
  const bool gains = !request.is_for(command::quantize) && (target.has_int8_activations || precision.compute == Fp32);
  if (has_kernels) precision.activations = Int8;
  if (precision.has_integers() && !is_qdq(request, target) && (imports || request.word("activations") != "float") &&
      request.integer("accuracy_level").value_or(gains ? int8_level : 0) == int8_level)
    precision.activations = Int8;
  return precision;
}

void refuse_without_8_bits(const QuantizeOptions& options, const Target& target) {
  if (!has_8_bits(options, target))
    refuse("8-bit weights need ONNX Runtime 1.{} or later", oldest_runtime_for_bits(8).minor);
}

std::optional<QuantizeOptions> quantizing_of(const Request& request, const Target& target, const Precision& precision) {
  using Method = QuantizeOptions::Method;
  if (!precision.has_integers() || target.chip) {
    const char* missing = request.is_for(command::import) ? "--weights" : "--precision";
    // Another tool's flags come last, and may have set ours.
    if (const auto given = request.given(Option::Quantizing); !given.empty())
      refuse("{} needs {}{} int4 or int8", given.back()->flag(), target.chip ? "another --target and " : "", missing);
    return std::nullopt;
  }
  const int bits = precision.weights == Int4 ? 4 : 8;
  if (request.has("bits") && request.word("bits") != std::to_string(bits))
    refuse("--bits {} and --precision int{} contradict each other", request.word("bits"), bits);
  const std::string method =
      request.has("method") ? request.word("method") : (request.has("data") ? "calibrated" : "search");

  QuantizeOptions options{
      .method = method == "rtn" ? Method::Rtn : (method == "search" ? Method::Search : Method::Calibrated),
      .activations = activations_of(request, target, precision.weights),
      .has_data = request.has("data") || method == "calibrated",
      .bits_everywhere = target.provider_chip ? (request.word("activation_bits") == "8" ? 8 : 16) : 0,
      .has_integer_scores = target.fuses_plain_attention,
      .has_post_ops = target.has_post_ops,
      .operators = request.words("op_types_to_quantize"),
      .format = {bits, request.integer("block_size").value(), !request.flag("asymmetric")},
      .is_standard = is_qdq(request, target),
      .takes_products = !request.has("op_types_to_quantize") ||
                        std::ranges::any_of(request.words("op_types_to_quantize"),
                                            [](const std::string& kind) { return kind == "MatMul" || kind == "Gemm"; }),
      .takes_embeddings = request.flag("embeddings"),
      .takes_any_size = request.is_for(command::quantize),
      .bits_per_weight = request.real("bits_per_weight"),
      .included = request.words("include"),
      .excluded = request.words("exclude"),
      .added_nodes = request.words("nodes_to_include"),
      // An imported model is fed by its own processor, whose scale is known.
      .spares_raw_inputs = !request.is_for(command::import) && !target.provider_chip,
      .follows_source = !request.has("weights") && !request.word("precision").starts_with("int") &&
                        !request.has("bits") && !request.has("bits_per_weight")};
  if (!request.is_for(command::import)) choose_integer_types(request, options);
  options.has_blocks = !options.is_standard && target.kernel(product_kind) && has_8_bits(options, target);
  if (!options.is_standard)
    options.accuracy_level = precision.activations == Int8 ? int8_level : request.integer("accuracy_level");
  check_quantize_options(options, target);
  return options;
}

}  // namespace onnxsmith
