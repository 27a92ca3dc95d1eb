#include "report/html.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "passes/precision/ranges.h"
#include "report/html_parts.h"

namespace onnxsmith {
namespace {

using html::element;

Json part_of(const Json& facts, const char* pointer) { return facts.value(Json::json_pointer(pointer), Json()); }

std::string cell_of(const Json& value) {
  if (value.is_string()) return value;
  if (value.is_number_float()) return text("{:.6g}", value.get<double>());
  return value.is_null() ? "" : value.dump();
}

/// A list of objects with these keys, or of plain values.
std::string listed(std::string_view title, const Json& list, const Row& keys, size_t first_number = SIZE_MAX) {
  std::vector<Row> rows{keys};
  for (std::string& head : rows[0]) std::ranges::replace(head, '_', ' ');
  for (const Json& entry : list) {
    Row& row = rows.emplace_back();
    for (const std::string& key : keys) row.push_back(cell_of(entry.is_object() ? entry.value(key, Json()) : entry));
  }
  return html::table(title, rows, first_number);
}

std::string opening(const Json& facts) {
  const Json summary = part_of(facts, "/summary");
  std::vector<Row> figures;
  if (summary.is_object())
    figures = {{"Speed", summary["speed"]}, {"Size", summary["size"]}, {"Quality", summary["quality"]}};
  std::vector<Row> variants{{"variant", "speed", "size", "quality", ""}};
  for (const Json& each : part_of(facts, "/variants")) {
    const Json& cells = each["summary"];
    variants.push_back({each["flags"], cells["speed"], cells["size"], cells["quality"], cells["outcome"]});
  }
  return html::cards(figures) + html::table("The trade-off", variants);
}

std::string times(const ModelReport& subject) {
  std::map<std::string, html::Bar> by_operator;
  const auto zero = [](const auto& times) { return times.empty() ? std::nullopt : std::optional(0.0); };
  for (const auto& [times, side] :
       {std::pair(&subject.times_before, &html::Bar::before), {&subject.times_after, &html::Bar::after}}) {
    for (const auto& [type, nodes, seconds] : *times)
      by_operator.try_emplace(type, type, zero(subject.times_before), zero(subject.times_after)).first->second.*side =
          seconds;
  }
  const std::string chart =
      html::bars("Time by operator", by_operator | std::views::values | std::ranges::to<std::vector>(), "s");
  if (chart.empty()) return "";
  return chart + element("p",
                         "Grey is before, and blue after. These are the operators that ONNX Runtime makes of the "
                         "nodes, on the first input. Recording them adds some time.",
                         "note");
}

std::string verdict(const Json& facts) {
  if (facts.contains("error")) return element("p", cell_of(facts["error"]), "bad");
  if (facts.contains("different_because"))
    return element("p", "Different: " + cell_of(facts["different_because"]), "bad");
  if (facts.contains("not_verified_because"))
    return element("p", "Not verified: " + cell_of(facts["not_verified_because"]), "bad");
  if (!facts.contains("verified") && !facts.contains("same")) return "";
  const std::string origin = facts.value("inputs", "");
  const std::string inputs =
      origin.empty()
          ? ""
          : " on " + (origin.starts_with("made up") ? "synthetic inputs" : (origin == "real" ? "real inputs" : origin));
  std::string loss;
  const Json losses = part_of(facts, "/quantization/loss");
  const auto error_of = [](const Json& each) -> const Json& { return each["relative_error"]; };
  if (!losses.empty())
    loss = ", apart from the quantization error: a relative error of up to " +
           cell_of(error_of(*std::ranges::max_element(losses, std::less{}, error_of)));
  return element("p", facts.contains("same") ? "The models agree" : "Verified" + inputs + loss, "good");
}

std::string shares(const ModelReport& subject) {
  if (!subject.before && !subject.after) return "";
  const auto chart = [&](const char* title, const char* unit, auto member) {
    std::map<std::string, html::Bar> by_operator;
    const auto zero = [](const auto& break_down) { return break_down ? std::optional(0.0) : std::nullopt; };
    for (const auto& [break_down, side] :
         {std::pair(&subject.before, &html::Bar::before), std::pair(&subject.after, &html::Bar::after)}) {
      for (const auto& [kind, share] : break_down->value_or(CostBreakdown{}).by_operator)
        by_operator.try_emplace(kind, kind, zero(subject.before), zero(subject.after)).first->second.*side =
            static_cast<double>(share.*member);
    }
    return html::bars(title, by_operator | std::views::values | std::ranges::to<std::vector>(), unit);
  };
  const std::string shapes = join((subject.after ? subject.after : subject.before)->shapes, ", ");
  constexpr size_t longest = 200;
  return text("<div class=\"columns\">{}{}{}</div>{}", chart("Nodes", "", &CostBreakdown::Share::nodes),
              chart("Weights", "B", &CostBreakdown::Share::bytes),
              chart("Products", "FLOP", &CostBreakdown::Share::flops),
              element("p",
                      text("{}FLOPs are counted for {}{}",
                           subject.before && subject.after ? "Grey is before, and blue after. " : "",
                           shapes.substr(0, longest), shapes.size() > longest ? "..." : "."),
                      "note"));
}

std::string fusion(const Json& facts) {
  const Json blocks = part_of(facts, "/attention/blocks");
  std::vector<Row> rules{{"rule", "edits"}};
  const Json counts = part_of(facts, "/rules");
  for (const auto& [rule, count] : counts.items()) rules.push_back({rule, count.dump()});
  return (blocks.is_null() || blocks == 0
              ? ""
              : element("h3", text("Attention: {} of {} blocks fused", part_of(facts, "/attention/fused").dump(),
                                   blocks.dump()))) +
         listed("Not fused", part_of(facts, "/attention/not_fused"), {"at", "reason"}) +
         listed("Assumptions", part_of(facts, "/assumptions"), {""}) + html::table("Edits by rule", rules, 1);
}

std::string precision(const Json& facts) {
  return listed("Kept in fp32", part_of(facts, "/fp16/kept_in_fp32"), {"at", "reason"}) +
         listed("Rescaled for fp16", part_of(facts, "/fp16/rescaled"), {"at", "peak", "factor"}, 1) +
         listed("Quantization error", part_of(facts, "/quantization/loss"), {"name", "cosine", "relative_error"}, 1) +
         listed("Layers with the largest quantization error", part_of(facts, "/quantization/worst_layers"),
                {"name", "relative_error"}, 1) +
         listed("Kept more precise", part_of(facts, "/quantization/raised"), {"name", "to"}) +
         listed("Not quantized", part_of(facts, "/quantization/skipped"), {"at", "reason"}) +
         listed("Computed in float from int8 weights", part_of(facts, "/quantization/weights_only"), {"at", "reason"}) +
         listed("Unsupported on the NPU", part_of(facts, "/npu/misfits"), {"at", "effect", "reason"}) +
         listed("Parts", part_of(facts, "/npu/parts"), {"path", "device", "nodes", "share_of_flops"}, 2);
}

std::string layers(const ModelReport& subject, const Json& evidence) {
  if (!subject.layers)
    return subject.why_no_layers.empty() ? ""
                                         : element("p", "No comparison by layer: " + subject.why_no_layers, "note");
  std::vector<html::Point> errors;
  std::vector<html::Point> peaks;
  for (const LayerPair& pair : subject.layers->pairs) {
    errors.push_back({pair.reference, pair.relative_error});
    peaks.push_back({pair.reference, pair.peak});
  }
  // The limit is for the outputs, and without what quantizing costs. It only helps in seeing where a fault begins.
  const bool has_failed = subject.facts.contains("error") || subject.facts.contains("different_because");
  std::optional<double> tolerance;
  if (has_failed && evidence.is_object() && !subject.facts.contains("quantization"))
    tolerance = evidence.value("tolerance", 0.0);
  return html::plot("Relative error by layer", errors, tolerance, "allowed for the outputs") +
         html::plot("Largest magnitude by layer, in the original", peaks, largest_fp16, "the limit of fp16") +
         element("p",
                 text("{} that both models have, on {}. Point at a dot for its name and value, which may lie beyond "
                      "the edge. "
                      "Errors inside a model may be far larger than those of its outputs, and masks are meant to be "
                      "out of range.",
                      plural(errors.size(), "tensor"), subject.layers->input_set),
                 "note");
}

std::string chapter(const ModelReport& subject) {
  const Json& facts = subject.facts;
  const Json evidence = facts.contains("same") ? facts : part_of(facts, "/verification");
  return times(subject) + shares(subject) + layers(subject, evidence) + fusion(facts) + precision(facts) +
         listed("Outputs", evidence.is_object() ? part_of(evidence, "/outputs") : Json(),
                {"name", "verdict", "error", "relative_error"}, 2) +
         listed("Parts, each on the original's tensors", evidence.is_object() ? part_of(evidence, "/parts") : Json(),
                {"name", "error", "relative_error"}, 1);
}

}  // namespace

std::string to_html(const std::string& title, const Json& facts, const std::vector<ModelReport>& models) {
  std::string body =
      opening(facts) + verdict(facts) + listed("Warnings", part_of(facts, "/warnings"), {""}) +
      listed("Steps", part_of(facts, "/steps"), {"variant", "component", "step", "status", "reason", "seconds"}, 5);
  for (const ModelReport& subject : models)
    body += (subject.name.empty() ? ""
                                  : element("h2", subject.name) + (models.size() > 1 ? opening(subject.facts) : "") +
                                        verdict(subject.facts)) +
            chapter(subject);
  return html::page(title, body);
}

}  // namespace onnxsmith
