#include "cli/builder_options.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "passes/surgery/assignment.h"

namespace onnxsmith::cli {
namespace {

const std::map<std::string, std::string> flags_by_key{
    {"accuracy_level", "--accuracy-level"},
    {"algo_config", "--quant-method"},
    {"block_size", "--block-size"},
    {"config_only", "--config-only"},
    {"enable_cuda_graph", "--enable-cuda-graph"},
    {"exclude_embeds", "--exclude-embeds"},
    {"exclude_lm_head", "--exclude-lm-head"},
    {"filename", "--filename"},
    {"include_hidden_states", "--include-hidden-states"},
    {"is_symmetric", "--symmetric"},
    {"nodes_to_exclude", "--exclude"},
    {"num_hidden_layers", "--num-hidden-layers"},
    {"op_types_to_quantize", "--op-types-to-quantize"},
    {"use_qdq", "--quant-format"},
};

bool truth_of(const Assignment& option) {
  for (const char* word : {"true", "True", "1"}) {
    if (option.value == word) return true;
  }
  if (option.value != "false" && option.value != "False" && option.value != "0")
    refuse("--extra_options {}={}: write true or false", option.name, option.value);
  return false;
}

void assign(const Assignment& option, const Argument& argument) {
  const auto& destination = argument.destination;
  if (auto* const* flag = std::get_if<bool*>(&destination)) **flag = truth_of(option);
  if (auto* const* word = std::get_if<std::string*>(&destination))
    **word = option.name == "use_qdq" ? (truth_of(option) ? "QDQ" : "") : option.value;
  if (auto* const* list = std::get_if<std::vector<std::string>*>(&destination))
    (*list)->append_range(split(option.value, option.name == "op_types_to_quantize" ? "/," : ","));
  if (auto* const* number = std::get_if<std::optional<int64_t>*>(&destination)) {
    **number = parse_integer(option.value);
    if (!**number) refuse("--extra_options {}={}: write an integer", option.name, option.value);
  }
}

}  // namespace

void apply_builder_options(const std::vector<std::string>& typed, const std::vector<Argument>& arguments) {
  constexpr std::string_view old_prefix = "int4_";
  for (Assignment option : parse_assignments(typed, "--extra_options", "exclude_embeds=true", false)) {
    if (option.name.starts_with(old_prefix)) option.name.erase(0, old_prefix.size());
    const auto flag = flags_by_key.find(option.name);
    if (flag == flags_by_key.end())
      refuse("--extra_options: '{}' is not supported{}", option.name,
             suggestion(option.name, flags_by_key | std::views::keys | std::ranges::to<std::vector>()));
    const auto has_flag = [&](const Argument& each) {
      return std::ranges::contains(split(each.names, ","), flag->second);
    };
    assign(option, *std::ranges::find_if(arguments, has_flag));
  }
}

}  // namespace onnxsmith::cli
