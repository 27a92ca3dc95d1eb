#include "cli/quantize_flags.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/error.h"

namespace onnxsmith::cli {
namespace {

using Method = QuantizeOptions::Method;

template <class Value>
Value choice(const char* flag, const std::string& typed, const std::map<std::string, Value>& choices) {
  const auto found = choices.find(in_lower_case(typed));
  if (found != choices.end()) return found->second;
  refuse("{}: there is no '{}'{}", flag, typed,
         suggestion(typed, choices | std::views::keys | std::ranges::to<std::vector>()));
}

}  // namespace

std::vector<Argument> QuantizeFlags::arguments() {
  using enum Argument::Count;
  return {
      {"--method", &method_, "rtn|search|calibrated",
       "How weights are rounded (default: search, or calibrated with --data)"},
      {"--block-size", &block_, "N", "Weights per scale: 16, 32 (default), 64, 128 or 256"},
      {"--asymmetric", &asymmetric_, "", "Store a zero point for each block"},
      {"--accuracy-level", &accuracy_level_, "0..4",
       "The coarsest type that the kernel may compute in; 4 is int8, the fastest on a CPU"},
      {"--bits-per-weight", &bits_per_weight_, "X",
       "With int4 and --data: a budget, scales included, for 8 bits in the most sensitive layers"},
      {"--embeddings", &embeddings_, "", "Quantize embedding tables too; one that is tied to the head is stored once"},
      {"--include", &included_, "NAME ...", "Only these nodes or weights of the original; * matches anything", false,
       Many},
      {"--exclude,--nodes-to-exclude", &excluded_, "NAME ...", "Not these", false, Many},
      {"--max-error", &max_error_, "X",
       "The relative error that an output may have, in the place of the floor of 0.9 for its cosine"},
      {"--quant-format", &format_, "QOperator|QDQ", "MatMulNBits, or DequantizeLinear as for --target onnx"},
      {"--bits", &bits_},
      {"--nodes-to-include", &added_, "", "", false, Many},
      {"--quant-method", &old_method_},
      {"--symmetric", &symmetric_, "", "", false, OneOrNone},
      {"--op-types-to-quantize", &op_types_, "", "", false, Many},
      {"--quant-axes", &axes_, "", "", false, Many}};
}

void QuantizeFlags::refuse_any(std::string_view flag) {
  for (const Argument& argument : arguments()) {
    if (argument.is_given()) refuse("{} needs {} int4 or int8", split(argument.names, ",")[0], flag);
  }
}

std::string QuantizeFlags::apply(OptimizeOptions& options, std::optional<int> bits) const {
  QuantizeOptions& chosen = options.transform.quantize.emplace();
  if (bits && bits_ && *bits != *bits_) refuse("--bits {} and --precision int{} contradict each other", *bits_, *bits);
  if (!method_.empty() && !old_method_.empty()) refuse("--method and --quant_method exclude each other");
  if (bits_ && *bits_ != 4 && *bits_ != 8) refuse("--bits {}: choose 4 or 8", *bits_);
  chosen.format.bits = bits.value_or(static_cast<int>(bits_.value_or(4)));
  chosen.format.block = block_.value_or(chosen.format.block);

  chosen.method = options.data.empty() ? Method::Search : Method::Calibrated;
  if (!method_.empty())
    chosen.method = choice<Method>(
        "--method", method_, {{"rtn", Method::Rtn}, {"search", Method::Search}, {"calibrated", Method::Calibrated}});
  if (!old_method_.empty()) {
    chosen.method = choice<Method>("--quant_method", old_method_,
                                   {{"default", Method::Rtn},
                                    {"rtn", Method::Rtn},
                                    {"hqq", Method::Search},
                                    {"k_quant", Method::Search},
                                    {"gptq", Method::Calibrated}});
  }
  if (chosen.method == Method::Calibrated && options.data.empty())
    refuse("the calibrated method needs real inputs; give them with --data");
  const bool is_stood_in_for = in_lower_case(old_method_) == "hqq" || in_lower_case(old_method_) == "k_quant";
  const bool says_symmetric =
      symmetric_.empty() || symmetric_.back().empty() ||
      choice<bool>("--symmetric", symmetric_.back(), {{"true", true}, {"1", true}, {"false", false}, {"0", false}});
  if (asymmetric_ && !symmetric_.empty() && says_symmetric)
    refuse("--symmetric and --asymmetric contradict each other");
  chosen.format.symmetric = says_symmetric && !asymmetric_ && !is_stood_in_for;

  chosen.is_standard = options.transform.lowering.target.is_standard_only;
  if (!format_.empty()) {
    const bool is_standard = choice<bool>("--quant-format", format_, {{"qoperator", false}, {"qdq", true}});
    if (chosen.is_standard && !is_standard) refuse("target onnx has the QDQ form only");
    chosen.is_standard = is_standard;
  }
  std::vector<std::string> notes;
  if (chosen.is_standard && accuracy_level_) notes.emplace_back("the QDQ form has no accuracy level");
  for (const std::string& type : op_types_)
    choice<bool>("--op_types_to_quantize", type, {{"matmul", true}, {"gather", true}});
  for (const std::string& axis : axes_) choice<bool>("--quant_axes", axis, {{"matmul:0", true}, {"gather:1", true}});
  const auto lists = [&](const char* type) { return std::ranges::contains(op_types_, type, in_lower_case); };
  chosen.takes_products = op_types_.empty() || lists("matmul");
  chosen.takes_embeddings = embeddings_ || lists("gather");
  if (!chosen.is_standard) chosen.accuracy_level = accuracy_level_;
  chosen.added_nodes = added_;
  chosen.included = included_;
  chosen.excluded = excluded_;
  for (const auto& [flag, number] :
       {std::pair("--bits-per-weight", bits_per_weight_), std::pair("--max-error", max_error_)}) {
    if (number && (!std::isfinite(*number) || *number < 0)) refuse("{} {}: give a number from 0 up", flag, *number);
  }
  chosen.bits_per_weight = bits_per_weight_;
  options.loss_limit.max_error = max_error_;
  if (is_stood_in_for)
    notes.push_back(text("--quant_method {} is served by --method search --asymmetric", old_method_));
  if (!added_.empty() && op_types_.empty())
    notes.emplace_back("--nodes_to_include adds to all MatMul nodes, as in ONNX Runtime's tool; --include restricts");
  return join(notes, "; ");
}

}  // namespace onnxsmith::cli
