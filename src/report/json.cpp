#include "report/json.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <ranges>
#include "base/text.h"
#include "io/json_file.h"
#include "report/figure_views.h"
#include "report/npu_views.h"

namespace onnxsmith {
namespace {

Json figures(const Difference& each) {
  return {{"name", each.output},
          {"error", each.fault.empty() ? Json(each.error) : Json()},
          {"relative_error", each.fault.empty() ? Json(each.relative_error) : Json()}};
}

Json evidence(const Verification& verification) {
  constexpr std::array verdicts{"same", "unchecked", "different"};
  Json json{{"runtime_version", verification.runtime_version},
            {"input_sets", verification.input_sets},
            {"tolerance", verification.tolerance},
            {"provider", verification.provider.empty() ? "CPUExecutionProvider" : verification.provider},
            {"outputs", Json::array()}};
  if (!verification.provider.empty() || !verification.fallbacks.operators.empty())
    json.update({{"on_cpu", verification.fallbacks.operators}, {"copies", verification.fallbacks.copies}});
  for (const CheckedOutput& each : verification.outputs) {
    Json& output = json["outputs"].emplace_back(figures(each.difference));
    output.update({{"same", each.verdict.is_same()},
                   {"verdict", each.is_judged_by_parts ? "same by parts"
                                                       : verdicts.at(static_cast<size_t>(each.verdict.status()))},
                   {"tolerance", each.tolerance}});
    if (!each.verdict.reason.empty()) output["reason"] = each.verdict.reason;
  }
  for (const Difference& part : verification.parts) json["parts"].push_back(figures(part));
  return json;
}

Json attention(const AttentionCensus& census) {
  Json misses = Json::array();
  for (const auto& [where, reason] : census.misses) misses.push_back({{"at", where}, {"reason", reason}});
  return {{"blocks", census.total()}, {"fused", census.fused}, {"not_fused", misses}};
}

Json terminals(const std::vector<Inspection::Terminal>& list) {
  Json all = Json::array();
  for (const auto& [name, type, has_default] : list) {
    Json shape = type.shape ? Json::array() : Json();
    for (const DeclaredDim& dim : type.shape.value_or(std::vector<DeclaredDim>{})) {
      const Json symbol = dim.name.empty() ? Json() : Json(dim.name);
      shape.push_back(dim.size.value_or(-1) >= 0 ? Json(*dim.size) : symbol);
    }
    all.push_back(
        {{"name", name}, {"type", is_known(type.element) ? Json(name_of(type.element)) : Json()}, {"shape", shape}});
    if (has_default) all.back()["has_default"] = true;
  }
  return all;
}

Json conversion(const Fp16Conversion& fp16) {
  Json kept = Json::array();
  for (const auto& [where, reason, terminal] : fp16.report.kept) kept.push_back({{"at", where}, {"reason", reason}});
  Json rescaled = Json::array();
  for (const auto& [where, peak, exponent] : fp16.report.rescaled)
    rescaled.push_back({{"at", where}, {"peak", peak}, {"factor", std::ldexp(1.0, -exponent)}});
  return {{"calibrated", fp16.is_measured}, {"kept_in_fp32", kept}, {"rescaled", rescaled}};
}

Json quantization(const Quantization& done, const Verification& verification) {
  const QuantizeOptions& options = done.options;
  Json matrices = Json::object();
  for (const auto& [bits, count] : done.by_bits) matrices[text("int{}", bits)] = count;
  const bool has_blocks = done.by_form.contains("blocks") || !options.has_integer_kernels();
  Json json{{"method", name_of(options.method)},
            {"forms", Json(done.by_form)},
            {"weights_only", Json::array()},
            {"block_size", has_blocks ? Json(options.format.block) : Json()},
            {"symmetric", options.format.symmetric},
            {"accuracy_level", options.accuracy_level && has_blocks ? Json(*options.accuracy_level) : Json()},
            {"matrices", matrices},
            {"bits_per_weight", done.bits_per_weight},
            {"skipped", Json::array()},
            {"raised", Json::array()},
            {"loss", Json::array()},
            {"worst_layers", Json::array()}};
  if (!done.kept.empty() || !done.rounded_again.empty())
    json.update({{"kept", Json(done.kept)}, {"rounded_again", Json(done.rounded_again)}});
  for (const Skipped& each : done.skipped)
    json["skipped"].push_back({{"at", each.where}, {"reason", each.reason}, {"bytes", each.bytes}});
  for (const Skipped& each : done.weights_only)
    json["weights_only"].push_back({{"at", each.where}, {"reason", each.reason}});
  for (const auto& [matrix, step] : options.raised)
    json["raised"].push_back({{"name", matrix}, {"to", step == QuantizeOptions::Raised::To8Bits ? "int8" : "float"}});
  for (const auto& [output, cosine, relative_error, logits, correlation, count] : verification.losses) {
    json["loss"].push_back(
        {{"name", output}, {"cosine", cosine}, {"correlation", correlation}, {"relative_error", relative_error}});
    if (logits)
      json["loss"].back().update({{"kl_divergence", logits->divergence}, {"top1_agreement", logits->agreement}});
  }
  for (const auto& [layer, error] : verification.worst_layers)
    json["worst_layers"].push_back({{"name", layer}, {"relative_error", error}});
  return json;
}

void add_verdict(Json& json, const Verification& verification) {
  const Verdict verdict = verification.verdict();
  json["verified"] = verdict.is_same();
  if (!verdict.is_same()) json["not_verified_because"] = verdict.reason;
  if (verification.is_short_of_memory()) json["short_of_memory"] = true;
  if (!verification.input_sets.empty()) json["verification"] = evidence(verification);
}

Json path_or_null(const Path& path, bool exists = true) {
  return exists && !path.empty() ? Json(path.string()) : Json();
}

Json edit_json(const Edit& edit) {
  return {{"rule", edit.rule},   {"exact", edit.exactness == Exactness::Exact},
          {"at", edit.where},    {"removed", edit.removed},
          {"added", edit.added}, {"removed_nodes", edit.removed_names}};
}

Json blame_json(const Blame& blame) {
  Json json = edit_json(blame.edit);
  json.update({{"edit", blame.number},
               {"edits", blame.edits},
               {"disable", blame.rule_to_disable.empty() ? Json() : Json(blame.rule_to_disable)},
               {"passes_without", blame.is_only_fault},
               {"reproducer", path_or_null(blame.reproducer)}});
  return json;
}

Json user_rules_json(const std::vector<RuleOutcome>& outcomes) {
  Json all = Json::object();
  for (const auto& [name, applied, refused, nearest] : outcomes) {
    Json& rule = all[name] = {{"applied", applied}, {"refused", Json::array()}, {"nearest_miss", nullptr}};
    for (const auto& [where, reason] : refused) rule["refused"].push_back({{"at", where}, {"reason", reason.text}});
    if (nearest)
      rule["nearest_miss"] = {{"at", nearest->where},
                              {"matched", nearest->matched},
                              {"nodes", nearest->nodes},
                              {"reason", nearest->reason}};
  }
  return all;
}

Json cuts_json(const std::vector<Inspection::Cut>& cuts) {
  Json all = Json::array();
  for (const auto& [tensor, others, bytes, nodes_before, weights_before] : cuts) {
    all.push_back(terminals({tensor})[0]);
    all.back().update({{"also_crossing", others},
                       {"bytes", bytes ? Json(*bytes) : Json()},
                       {"nodes_before", nodes_before},
                       {"weights_before", weights_before}});
  }
  return all;
}

void add_layers(Json& json, const LayerComparison& layers) {
  json["layers"] = Json::array();
  for (const LayerPair& pair : layers.pairs) {
    json["layers"].push_back({{"reference", pair.reference},
                              {"candidate", pair.candidate},
                              {"operator", pair.kind},
                              {"shape", pair.dims},
                              {"paired_by", pair.is_by_name ? "name" : "values"},
                              {"cosine", pair.cosine},
                              {"error", pair.error},
                              {"relative_error", pair.relative_error},
                              {"same", pair.is_same}});
  }
  json["first_difference"] = layers.parting ? Json(json["layers"][*layers.parting]) : Json();
}

const char* name_of(InputSource::Origin origin) {
  return std::array{"made up", "made up from the pipeline", "real", "built-in texts"}.at(static_cast<size_t>(origin));
}

Json plan_json(const OptimizeResult& result) {
  const auto& [compute, weights, activations] = result.precision;
  return {{"compute", name_of(compute)},
          {"weights", name_of(weights)},
          {"activations", name_of(activations)},
          {"passes", result.passes | std::views::transform(&Pass::name) | std::ranges::to<Words>()}};
}

Json budget_json(const BudgetSearch& search) {
  constexpr size_t most_listed = 20;
  Json layers = Json::array();
  for (const auto& [layer, excess, cost] : search.effects | std::views::take(most_listed))
    layers.push_back({{"name", layer}, {"share", search.share_of(excess)}});
  return {{"attempts", search.attempts}, {"worst_layers", layers}};
}

Json optimization(const OptimizeResult& result, bool explain) {
  const Verification& verification = result.verification;
  std::map<std::string, int64_t> rules;
  for (const Edit& edit : result.edits) ++rules[edit.rule];
  Json json{{"output", path_or_null(result.output, result.is_written)},
            {"data_file", path_or_null(result.data_file, result.is_written)},
            {"target", result.target},
            {"nodes_before", result.before.nodes},
            {"nodes_after", result.after.nodes},
            {"weight_bytes_before", result.before.weight_bytes},
            {"weight_bytes_after", result.after.weight_bytes},
            {"opset_before", result.before.opset},
            {"opset_after", result.after.opset},
            {"operators_before", result.before.operators},
            {"operators_after", result.after.operators},
            {"rules", rules},
            {"attention", attention(result.attention)},
            {"assumptions", result.assumptions}};
  add_figures(json, result.assessment, models_in(result), result.tradeoff);
  add_verdict(json, verification);
  if (std::ranges::any_of(result.warnings, &Diagnostic::is_out_of_memory)) json["short_of_memory"] = true;
  if (!result.user_rules.empty()) json["user_rules"] = user_rules_json(result.user_rules);
  if (!result.budget.effects.empty()) json["error_budget"] = budget_json(result.budget);
  if (result.blame) json["blame"] = blame_json(*result.blame);
  json["inputs"] = name_of(result.inputs.origin);
  if (result.fp16) json["fp16"] = conversion(*result.fp16);
  if (result.quantization) json["quantization"] = quantization(*result.quantization, verification);
  if (result.npu) json["npu"] = json_of(*result.npu);
  json["warnings"] = result.warnings | std::views::transform(&Diagnostic::text) | std::ranges::to<Words>();
  json["seconds"] = result.seconds;
  if (!result.failure.empty()) json["error"] = result.failure;
  if (!explain) return json;
  json["plan"] = plan_json(result);
  json["edits"] = Json::array();
  for (const Edit& edit : result.edits) json["edits"].push_back(edit_json(edit));
  return json;
}

}  // namespace

std::string to_json(const OptimizeResult& result, bool explain) {
  return printable_json(optimization(result, explain));
}

std::string to_json(const FolderResult& result, bool explain) {
  Json components = Json::object();
  int64_t before = 0;
  int64_t after = 0;
  std::vector<std::string> unverified;
  for (const auto& [name, each, job] : result.components) {
    components[name] = optimization(each, explain);
    if (!result.failure.empty()) components[name].update({{"output", nullptr}, {"data_file", nullptr}});
    before += each.before.nodes;
    after += each.after.nodes;
    if (const Verdict verdict = each.verification.verdict(); !verdict.is_same())
      unverified.push_back(name + ": " + verdict.reason);
  }
  if (result.components.empty()) unverified.emplace_back("no model was written");
  Json json{{"output", path_or_null(result.output, result.failure.empty())},
            {"target", result.target},
            {"nodes_before", before},
            {"nodes_after", after},
            {"verified", unverified.empty()}};
  add_figures(json, result.assessment, models_in(result), result.tradeoff);
  if (!unverified.empty()) json["not_verified_because"] = join(unverified, "; ");
  if (std::ranges::any_of(components, [](const Json& each) { return each.contains("short_of_memory"); }))
    json["short_of_memory"] = true;
  json.update({{"components", components},
               {"copied_files", result.copied_files},
               {"warnings", result.warnings},
               {"seconds", result.seconds}});
  if (!result.failure.empty()) json["error"] = result.failure;
  if (result.is_imported) {
    json.erase("nodes_before");
    for (Json& component : json["components"]) {
      for (const char* key :
           {"nodes_before", "bytes_before", "weight_bytes_before", "opset_before", "operators_before"})
        component.erase(key);
    }
  }
  return printable_json(json);
}

std::string to_json(const Inspection& inspection) {
  Json opsets = Json::object();
  for (const auto& [domain, version] : inspection.opsets.entries())
    opsets[domain.empty() ? "ai.onnx" : domain] = version;
  const Dim flops = inspection.flops.total;
  const bool is_complete = inspection.flops.uncounted_nodes == 0;
  Json json({{"file_bytes", inspection.file_bytes},
             {"data_files", std::vector<std::string>(inspection.data_files.begin(), inspection.data_files.end())},
             {"ir_version", inspection.ir_version},
             {"opsets", opsets},
             {"inputs", terminals(inspection.inputs)},
             {"outputs", terminals(inspection.outputs)},
             {"nodes", inspection.statistics.nodes},
             {"functions", inspection.functions},
             {"operators", inspection.statistics.operators},
             {"parameters", inspection.statistics.parameters},
             {"weight_bytes", inspection.statistics.weight_bytes},
             {"weight_bytes_by_type", inspection.statistics.weight_bytes_by_type},
             {"flops", is_complete && flops.is_constant() ? Json(*flops.constant()) : Json()},
             {"flops_formula", is_complete ? Json(flops.to_string()) : Json()},
             {"metadata", inspection.metadata},
             {"assumptions", inspection.assumptions}});
  if (inspection.npu) json["npu"] = json_of(*inspection.npu);
  if (inspection.cuts) json["cuts"] = cuts_json(*inspection.cuts);
  return printable_json(json);
}

std::string to_json(const SurgeryResult& result) {
  const bool is_written = result.failure.empty();
  Json json{{"output", path_or_null(result.output, is_written)}, {"models", Json::array()}};
  for (const auto& [path, data_file, place, statistics, inputs, outputs] : result.models) {
    json["models"].push_back({{"path", path_or_null(path, is_written)},
                              {"data_file", path_or_null(data_file, is_written)},
                              {"nodes", statistics.nodes},
                              {"weight_bytes", statistics.weight_bytes},
                              {"inputs", terminals(inputs)},
                              {"outputs", terminals(outputs)}});
    if (!place.empty()) json["models"].back()["from"] = place;
  }
  if (!result.pooled.empty()) json["pooled"] = result.pooled;
  add_verdict(json, result.verification);
  json.update({{"inputs", name_of(result.inputs)}, {"warnings", result.warnings}, {"seconds", result.seconds}});
  if (!is_written) json["error"] = result.failure;
  return printable_json(json);
}

std::string to_json(const Comparison& result) {
  const Verification& comparison = result.verification;
  const Verdict verdict = comparison.verdict();
  Json json{{"same", verdict.is_same()}};
  if (!verdict.is_same()) json["different_because"] = verdict.reason;
  json.update(evidence(comparison));
  if (result.layers) add_layers(json, *result.layers);
  json["assumptions"] = result.assumptions;
  json["violations"] = result.violations;
  json["warnings"] = comparison.warnings;
  return printable_json(json);
}

std::string locations_json(const std::vector<std::string>& locations) {
  return printable_json({{"locations", locations}});
}

std::string error_json(const std::string& message) { return printable_json({{"error", message}}); }

}  // namespace onnxsmith
