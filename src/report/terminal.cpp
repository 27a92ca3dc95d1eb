#include "report/terminal.h"

#include <algorithm>
#include <array>
#include <map>

#include <ranges>
#include "base/text.h"
#include "report/figure_views.h"
#include "report/npu_views.h"
#include "report/text_parts.h"

namespace onnxsmith {
namespace {

/// The operators that are new, then those whose counts fell most.
std::vector<Row> operator_changes(const Statistics& before, const Statistics& after) {
  constexpr size_t most_fallen = 5;
  struct Change {
    std::string kind;
    int64_t before;
    int64_t after;
  };
  std::map<std::string, Change> by_kind;
  for (const auto& [kind, count] : before.operators) by_kind[kind] = {kind, count, 0};
  for (const auto& [kind, count] : after.operators) by_kind[kind] = {kind, by_kind[kind].before, count};
  std::vector<Change> changes;
  for (const auto& [kind, change] : by_kind) changes.push_back(change);
  std::ranges::stable_sort(
      changes, {}, [](const Change& c) { return std::pair(c.after < c.before, -std::abs(c.after - c.before)); });
  std::vector<Row> rows;
  size_t fallen = 0;
  for (const auto& [kind, was, is] : changes) {
    if (is == was || (is < was && ++fallen > most_fallen)) continue;
    rows.push_back({"  " + std::string(op_type_of(kind)), human_count(was), human_count(is)});
  }
  return rows;
}

std::string inputs_text(const InputSource& inputs) {
  constexpr std::array origins{"synthetic inputs (pass real ones with --data)",
                               "synthetic inputs with realistic values", "real inputs", "built-in texts"};
  return origins.at(static_cast<size_t>(inputs.origin));
}

std::string plan_lines(const OptimizeResult& result) {
  const auto& [compute, weights, activations] = result.precision;
  const InputSource& inputs = result.inputs;
  std::vector<Row> rows{
      {"target", result.target},
      {"precision",
       text("compute {}, weights {}, activations {}", result.npu ? "fp16 (the file is fp32)" : name_of(compute),
            name_of(weights), name_of(activations))},
      {"inputs", inputs_text(inputs) + (inputs.path.empty() ? "" : ", from " + inputs.path.string())}};
  for (const auto& [place, pass] : std::views::enumerate(result.passes))
    rows.push_back({text("{:2}. {}", place + 1, pass->name), std::string(pass->summary)});
  return text("Plan\n{}\n", table(rows, 2));
}

std::string explanation(const EditLog& edits) {
  constexpr size_t most_examples = 3;
  std::map<std::string, std::vector<const Edit*>> by_rule;
  for (const Edit& edit : edits) by_rule[edit.rule].push_back(&edit);
  std::string lines = "\nEdits by rule (--json --explain lists them all)\n";
  for (const auto& [rule, applied] : by_rule) {
    constexpr std::array classes{"exact", "may round differently", "approximate"};
    const Exactness worst = std::ranges::max(applied, {}, &Edit::exactness)->exactness;
    lines += text("  {}: {}, {}\n", rule, plural(applied.size(), "edit"), classes[static_cast<size_t>(worst)]);
    for (const Edit* edit : std::span(applied).first(std::min(applied.size(), most_examples))) {
      if (edit->removed.empty() && edit->added.empty()) continue;
      lines += text("    at the {}: {} -> {}\n", edit->where, kinds_text(edit->removed), kinds_text(edit->added));
    }
  }
  return lines;
}

std::string fusion_lines(const OptimizeResult& result, bool explain) {
  const AttentionCensus& census = result.attention;
  const bool has_more = !explain && !census.misses.empty();
  std::string lines = census.total() == 0 ? ""
                                          : text("attention {}/{} fused{}\n", census.fused, census.total(),
                                                 has_more ? " (--explain says why)" : "");
  for (const auto& [where, reason] : explain ? census.misses : std::vector<AttentionCensus::Miss>{})
    lines += text("  not fused at the {}: {}\n", where, reason);
  for (const std::string& assumption : result.assumptions) lines += text("Assumed: {}\n", assumption);
  return lines;
}

std::string user_rule_lines(const std::vector<RuleOutcome>& outcomes, bool explain) {
  std::string lines;
  for (const auto& [name, applied, refused, nearest] : outcomes) {
    lines += text("rule {}: applied {}{}\n", name, plural(applied, "time"),
                  refused.empty() ? "" : text(", refused {}", plural(refused.size(), "time")));
    if (!explain) continue;
    for (const auto& [where, reason] : refused) lines += text("  refused at the {}: {}\n", where, reason.text);
    if (nearest && applied == 0) {
      lines += text("  nearest miss at the {}, with {} of {} nodes found: {}\n", nearest->where, nearest->matched,
                    nearest->nodes, nearest->reason);
    } else if (applied == 0 && refused.empty()) {
      lines += "  no node has the operator that its pattern ends with\n";
    }
  }
  return lines;
}

std::string conversion_lines(const OptimizeResult& result, bool explain) {
  constexpr size_t most_listed = 5;
  if (!result.fp16) return "";
  const Fp16Report& report = result.fp16->report;
  std::string lines = result.fp16->is_measured ? text("fp16: ranges measured on {}\n", inputs_text(result.inputs))
                                               : "fp16: by static rules, with no ranges measured\n";
  // It has the range of fp32.
  if (result.precision.is_bf16()) lines = "bf16: all that does not need fp32\n";
  for (const auto& [where, peak, exponent] : report.rescaled)
    lines += text("  rescaled by 2^-{}: the residual stream that reaches {:.3g} at the {}\n", exponent, peak, where);
  // The first node of each reason stands for the others.
  std::vector<std::pair<const Fp16Report::Kept*, size_t>> groups;
  std::map<std::string_view, size_t> places;
  for (const Fp16Report::Kept& kept : report.kept) {
    const bool is_terminal = !kept.terminal.empty();
    const size_t place =
        explain || is_terminal ? groups.size() : places.try_emplace(kept.reason, groups.size()).first->second;
    if (place == groups.size()) groups.emplace_back(&kept, 0);
    ++groups[place].second;
  }
  size_t listed = 0;
  size_t unlisted = 0;
  for (const auto& [kept, count] : groups) {
    if (!explain && places.contains(kept->reason) && &groups[places[kept->reason]].first == &kept &&
        ++listed > most_listed) {
      unlisted += count;
    } else {
      lines += text("  in fp32: the {}{}: {}\n", kept->where, count > 1 ? text(" and {} more", count - 1) : "",
                    kept->reason);
    }
  }
  return unlisted == 0 ? lines : text("{}  in fp32: {} (--explain lists all)\n", lines, plural(unlisted, "other node"));
}

/// One line for each reason, or with `explain` for each layer.
std::string skipped_lines(const std::vector<Skipped>& all, std::string_view heading, bool explain) {
  std::vector<std::pair<Skipped, int>> groups;
  for (const Skipped& each : all) {
    const auto same = std::ranges::find(groups, each.reason, [](const auto& group) { return group.first.reason; });
    if (explain || same == groups.end()) {
      groups.emplace_back(each, 0);
    } else {
      same->first.bytes += each.bytes;
      ++same->second;
    }
  }
  std::string lines;
  for (const auto& [first, more] : groups) {
    lines +=
        text("  {}: the {}{}{}: {}\n", heading, first.where, more > 0 ? text(" and {} more", more) : "",
             first.bytes > 0 ? text(" ({})", human_quantity(static_cast<double>(first.bytes), "B")) : "", first.reason);
  }
  return lines;
}

std::string formats_lines(const Quantization& done) {
  const auto count_of = [&](const char* form) { return done.by_form.contains(form) ? done.by_form.at(form) : 0; };
  Words forms;
  int64_t by_channel = 0;
  for (const auto& [form, words] : {std::pair("static", "with static scales"),
                                    {"dynamic", "with scales found at run time"},
                                    {"weights_only", "computed in float"},
                                    {"tables", "looked up"}}) {
    by_channel += count_of(form);
    if (count_of(form) > 0) forms.push_back(text("{} {}", count_of(form), words));
  }
  const std::string_view method = name_of(done.options.method);
  std::string lines = forms.empty() ? ""
                                    : text("Quantized weights: {} in int8 (method {}): {}\n", by_channel,
                                           method == "calibrated" ? method : "rtn", join(forms, ", "));
  Words counts;
  for (const auto& [bits, count] : done.by_bits) {
    if (const int64_t own = count - (bits == 8 ? by_channel : 0); own > 0)
      counts.push_back(text("{} in int{}", own, bits));
  }
  if (counts.empty()) return lines;
  lines += text("Quantized weight matrices: {} (method {}, {} blocks of {}); {:.2f} bits per weight\n",
                join(counts, " and "), method, done.options.format.symmetric ? "symmetric" : "asymmetric",
                done.options.format.block, done.bits_per_weight);
  for (const auto& [formats, fate] : {std::pair(&done.kept, "Kept with their own levels and scales"),
                                      std::pair(&done.rounded_again, "Quantized a second time")}) {
    Words each;
    for (const auto& [format, count] : *formats) each.push_back(text("{} {}", count, format));
    if (!each.empty()) lines += text("{}: {}\n", fate, join(each, ", "));
  }
  return lines;
}

std::string quantization_lines(const OptimizeResult& result, bool explain) {
  constexpr size_t most_listed = 3;
  if (!result.quantization) return "";
  const Quantization& done = *result.quantization;
  std::string lines = formats_lines(done) + skipped_lines(done.weights_only, "computed in float", explain) +
                      skipped_lines(done.skipped, "not quantized", explain);
  const auto listed = [&](const auto& all) {
    return std::span(all).first(explain ? all.size() : std::min(all.size(), most_listed));
  };
  for (const auto step : {QuantizeOptions::Raised::To8Bits, QuantizeOptions::Raised::ToFloats}) {
    std::vector<std::string> names;
    for (const auto& [matrix, raised] : done.options.raised) {
      if (raised == step) names.push_back(matrix);
    }
    if (!names.empty())
      lines += text("  kept in {} to meet the error budget: {}\n",
                    step == QuantizeOptions::Raised::To8Bits ? "int8 with float inputs" : "floats",
                    explain ? join(names, ", ") : list_text(names));
  }
  const Verification& verification = result.verification;
  if (verification.losses.empty()) return lines;
  // Logits first, and then the worst.
  std::vector<OutputLoss> losses = verification.losses;
  std::ranges::stable_sort(losses, std::greater{}, [](const OutputLoss& loss) {
    return std::pair(loss.logits.has_value(), loss.relative_error);
  });
  lines += text("Quantization error in the check, on {}:\n",
                result.inputs.origin == InputSource::Origin::BuiltIn
                    ? "built-in texts"
                    : (result.inputs.is_real() ? "real inputs" : "synthetic inputs"));
  for (const auto& [output, cosine, relative_error, logits, correlation, count] : listed(losses)) {
    lines += text("  {}: cosine {:.5f}, relative error {:.3g}\n", output, cosine, relative_error);
  }
  for (const auto& [layer, error] : listed(verification.worst_layers))
    lines += text("  among the worst layers: {}, relative error {:.3g}\n", layer, error);
  return lines;
}

std::string findings(const OptimizeResult& result, bool explain) {
  const Provenance& source = result.inputs.provenance;
  const bool has_example = !source.example.empty() && !source.is_built_in;
  return (has_example ? text("The first of the {}: {}\n", source.kind, printable_line(source.example)) : "") +
         user_rule_lines(result.user_rules, explain) + fusion_lines(result, explain) +
         conversion_lines(result, explain) + quantization_lines(result, explain) +
         (result.npu ? to_text(*result.npu, explain) : "") + verdict_line(result.verification);
}

std::string opening(const auto& result) {
  const bool has_figures = result.assessment.bytes_after > 0 && (!result.tradeoff || result.tradeoff->chosen);
  return (has_figures ? to_text(headline_of(result.assessment, models_in(result))) : "") +
         (result.tradeoff ? to_text(*result.tradeoff) : "");
}

std::string summary(const OptimizeResult& result, bool explain) {
  std::vector<Row> rows{{"", "before", "after"},
                        {"nodes", human_count(result.before.nodes), human_count(result.after.nodes)}};
  rows.append_range(operator_changes(result.before, result.after));
  if (const auto& npu = result.npu) {
    rows.push_back({"Transposes", human_count(npu->before.transposes), human_count(npu->after.transposes)});
    rows.push_back({"  bytes moved", bytes_text(npu->before.bytes_moved), bytes_text(npu->after.bytes_moved)});
    rows.push_back({"tensors above rank 4", human_count(npu->before.tensors_above_rank),
                    human_count(npu->after.tensors_above_rank)});
    rows.push_back(
        {"unsupported nodes", std::to_string(npu->before.misfits.size()), std::to_string(npu->after.misfits.size())});
  }
  rows.push_back({"weights", bytes_text(result.before.weight_bytes), bytes_text(result.after.weight_bytes)});
  rows.push_back({"opset", std::to_string(result.before.opset), std::to_string(result.after.opset)});
  return (explain ? plan_lines(result) : "") + table(rows) + (explain ? explanation(result.edits) : "") + "\n" +
         findings(result, explain);
}

}  // namespace

std::string to_text(const OptimizeResult& result, bool explain) {
  std::string lines = opening(result) + summary(result, explain);
  if (result.failure.empty()) {
    const std::string data = result.data_file.empty() ? "" : " and " + result.data_file.string();
    lines +=
        text("Wrote {}{} for target {} in {:.2f} s\n", result.output.string(), data, result.target, result.seconds);
  }
  return printable(lines);
}

std::string to_text(const FolderResult& result, bool explain) {
  std::string lines = opening(result);
  for (const auto& [name, each, job] : result.components) {
    lines += result.is_imported
                 ? text("{}: {}\n{}{}\n", each.output.filename().string(), size_text(each.after),
                        explain ? plan_lines(each) : "", findings(each, explain))
                 : text("{}\n{}{}\n", name, result.components.size() > 1 ? opening(each) : "", summary(each, explain));
  }
  if (result.failure.empty()) {
    lines += text("Wrote {} for target {} in {:.2f} s: {}, and {}{}\n", result.output.string(), result.target,
                  result.seconds, plural(result.components.size(), "model"), plural(result.copied_files, "other file"),
                  result.is_imported ? "" : " copied");
  }
  return printable(lines);
}

}  // namespace onnxsmith
