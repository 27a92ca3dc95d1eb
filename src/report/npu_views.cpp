#include "report/npu_views.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "report/text_parts.h"

namespace onnxsmith {
namespace {

const char* name_of(Misfit::Effect effect) {
  return std::array{"falls to the CPU", "overflows", "fails"}.at(static_cast<size_t>(effect));
}

std::string compilation_lines(const NpuBinary& compiled, bool explain) {
  constexpr size_t most_listed = 3;
  std::vector<std::string> on_cpu;
  for (const auto& [kind, count] : compiled.cpu_operators) on_cpu.push_back(text("{} {}", count, kind));
  std::string lines = text("{}: rknn-toolkit2 {} puts {} on the NPU and {} on the CPU\n",
                           compiled.file.filename().string(), compiled.toolkit_version,
                           plural(compiled.npu_operators, "operator"), on_cpu.empty() ? "none" : join(on_cpu, ", "));
  for (const auto& [name, cosine] : compiled.outputs)
    lines += text("  on the {}, {}: cosine {:.6f}\n", compiled.checked_on, name, cosine);
  auto layers = compiled.layers;
  if (!explain) {
    std::erase_if(layers, [](const NpuBinary::Likeness& each) { return each.cosine >= 1; });
    std::ranges::stable_sort(layers, {}, &NpuBinary::Likeness::cosine);
    layers.resize(std::min(layers.size(), most_listed));
  }
  for (const auto& [name, cosine] : layers)
    lines += text("  {} {}: cosine {:.5f}\n", explain ? "layer" : "among the worst layers:", name, cosine);
  return lines;
}

Json likenesses(const std::vector<NpuBinary::Likeness>& all) {
  Json list = Json::array();
  for (const auto& [name, cosine] : all) list.push_back({{"name", name}, {"cosine", cosine}});
  return list;
}

}  // namespace

std::string to_text(const NpuFit& fit, bool explain) {
  if (fit.misfits.empty()) return text("Every node fits the {}\n", fit.chip);
  std::vector<std::pair<const NpuFit::Finding*, size_t>> groups;
  std::map<std::string, size_t> places;
  for (const NpuFit::Finding& each : fit.misfits) {
    const std::string kind = each.kind + each.reason;
    const size_t place = explain ? groups.size() : places.try_emplace(kind, groups.size()).first->second;
    if (place == groups.size()) groups.emplace_back(&each, 0);
    ++groups[place].second;
  }
  std::string lines = text("{} would not run on the {}'s NPU\n", plural(fit.misfits.size(), "node"), fit.chip);
  for (const auto& [first, count] : groups)
    lines += text("  the {}{} {}: {}\n", first->where, count > 1 ? text(" (and {} more)", count - 1) : "",
                  name_of(first->effect), first->reason);
  return lines;
}

std::string to_text(const NpuResult& result, bool explain) {
  std::string lines = to_text(result.after, explain);
  lines += result.is_measured
               ? text("fp16: ranges measured, and {} rescaled\n", plural(result.rescaled_streams, "residual stream"))
               : "fp16: no ranges measured\n";
  std::vector<Row> rows{{"part", "device", "nodes", "FLOPs"}};
  for (const NpuResult::Part& part : result.parts)
    rows.push_back({part.file.filename(), part.is_on_npu ? "npu" : "cpu", human_count(part.nodes),
                    text("{:.1f}%", 100 * part.share_of_flops)});
  if (result.is_split) lines += table(rows, 2);
  for (const NpuResult::Part& part : result.parts)
    lines += part.compiled ? compilation_lines(*part.compiled, explain) : "";
  return lines;
}

Json json_of(const NpuFit& fit) {
  Json misfits = Json::array();
  for (const auto& [where, effect, reason, kind] : fit.misfits)
    misfits.push_back({{"at", where}, {"effect", name_of(effect)}, {"reason", reason}});
  return {{"transposes", fit.transposes},
          {"bytes_moved", fit.bytes_moved},
          {"tensors_above_rank_4", fit.tensors_above_rank},
          {"misfits", misfits}};
}

Json json_of(const NpuResult& result) {
  Json before = json_of(result.before);
  before["misfits"] = result.before.misfits.size();
  Json json = json_of(result.after);
  json.update({{"before", before}, {"calibrated", result.is_measured}, {"parts", Json::array()}});
  for (const auto& [file, is_on_npu, nodes, share, compiled] : result.parts) {
    Json& part = json["parts"].emplace_back(Json{
        {"path", file.string()}, {"device", is_on_npu ? "npu" : "cpu"}, {"nodes", nodes}, {"share_of_flops", share}});
    if (!compiled) continue;
    part["compiled"] = {{"path", compiled->file.string()},
                        {"toolkit_version", compiled->toolkit_version},
                        {"npu_operators", compiled->npu_operators},
                        {"cpu_operators", compiled->cpu_operators},
                        {"seconds", compiled->seconds}};
    if (!compiled->checked_on.empty())
      part["check"] = {{"on", compiled->checked_on},
                       {"outputs", likenesses(compiled->outputs)},
                       {"layers", likenesses(compiled->layers)}};
  }
  return json;
}

}  // namespace onnxsmith
