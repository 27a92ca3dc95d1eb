#include "analysis/assumptions.h"

#include <array>
#include <utility>

#include "base/error.h"
#include "io/json_file.h"
#include "io/metadata.h"

namespace onnxsmith {
namespace {

constexpr int64_t format_version = 1;
constexpr const char* right_padded = "right-padded";
constexpr const char* no_padding = "no-padding";

std::string describe(const InputAxis& axis) { return text("axis {} of '{}'", axis.axis, axis.input); }

Json json_of(const InputAxis& axis) { return {{"input", axis.input}, {"axis", axis.axis}}; }

InputAxis axis_from(const Json& json) {
  InputAxis axis{json.at("input").get<std::string>(), json.at("axis").get<int64_t>()};
  if (axis.axis < 0) refuse("it has a negative axis");
  return axis;
}

Json json_of(const Assumptions& all) {
  Json json{{"version", format_version}};
  if (!all.promise.masks.empty()) {
    json["padding"] = {{"promise", all.promise.padding == Padding::Right ? right_padded : no_padding},
                       {"masks", all.promise.masks}};
  }
  for (const auto& [output, mask, mark] : all.unread)
    json["unread"].push_back({{"output", output}, {"mask", mask}, {"mark", mark}});
  for (const AxisTie& tie : all.ties) {
    Json& entry = json["axes"].emplace_back(json_of(tie.axis));
    entry["equals"] = json_of(tie.equals);
    if (tie.or_one) entry["or_one"] = true;
    if (tie.in_branch) entry["in_branch"] = true;
  }
  if (!all.size_sets.empty()) json["sizes"] = all.size_sets;
  if (all.decoding) {
    json["decoding"] = {{"batch", json_of(all.decoding->batch)},
                        {"positions", json_of(all.decoding->positions)},
                        {"cache", json_of(all.decoding->cache)}};
  }
  if (all.runtime) json["runtime"] = {{"minor", all.runtime->first}, {"for", all.runtime->second}};
  if (!all.statements.empty()) json["statements"] = all.statements;
  return json;
}

Assumptions assumptions_from(const Json& json) {
  if (const auto version = json.at("version").get<int64_t>(); version != format_version)
    refuse("it has version {}, and this onnxsmith knows {}", version, format_version);
  Assumptions all{.size_sets = json.value("sizes", SizeSets{}),
                  .statements = json.value("statements", std::set<std::string>{})};
  for (const SizeSet& set : all.size_sets) {
    if (std::ranges::any_of(set, [](const auto& entry) { return entry.second < 1; })) refuse("it has a size below 1");
  }
  if (json.contains("padding")) {
    const auto promise = json["padding"].at("promise").get<std::string>();
    if (promise != right_padded && promise != no_padding)
      refuse("'{}' is neither right-padded nor no-padding", promise);
    all.promise = {promise == right_padded ? Padding::Right : Padding::None,
                   json["padding"].at("masks").get<std::vector<std::string>>()};
  }
  for (const Json& each : json.value("unread", Json::array())) {
    all.unread.push_back(
        {each.at("output").get<std::string>(), each.at("mask").get<std::string>(), each.at("mark").get<int64_t>()});
  }
  for (const Json& tie : json.value("axes", Json::array())) {
    all.ties.push_back(
        {axis_from(tie), axis_from(tie.at("equals")), tie.value("or_one", false), tie.value("in_branch", false)});
  }
  if (json.contains("runtime"))
    all.runtime.emplace(json["runtime"].at("minor").get<int>(), json["runtime"].at("for").get<std::string>());
  if (json.contains("decoding")) {
    const Json& limit = json["decoding"];
    all.decoding = {axis_from(limit.at("batch")), axis_from(limit.at("positions")), axis_from(limit.at("cache"))};
  }
  return all;
}

}  // namespace

std::string describe(const AxisTie& tie) {
  return text("{} {}equals {}{}", describe(tie.axis), tie.or_one ? "is 1 or " : "", describe(tie.equals),
              tie.in_branch ? ", in the branch that reads them" : "");
}

std::vector<std::string> Assumptions::describe() const {
  std::vector<std::string> lines(statements.begin(), statements.end());
  if (runtime)
    lines.insert(lines.begin(), text("ONNX Runtime is 1.{} or later, for {}", runtime->first, runtime->second));
  for (const std::string& mask : promise.masks) {
    lines.push_back(text("'{}' holds {}, and its length is that of the KV cache (if any) plus the new tokens", mask,
                         promise.padding == Padding::Right ? "ones and then zeros" : "only ones"));
  }
  for (const auto& [output, mask, mark] : unread)
    lines.push_back(text("nobody reads '{}' where '{}' is {}; it holds zeros there", output, mask, mark));
  // A decoder has a tie for each layer's cache.
  std::vector<std::vector<AxisTie>> groups;
  for (const AxisTie& tie : ties) {
    const auto alike = std::ranges::find_if(groups, [&](const auto& group) {
      return AxisTie{{group[0].axis.input, tie.axis.axis}, tie.equals, tie.or_one, tie.in_branch} == group[0];
    });
    (alike == groups.end() ? groups.emplace_back() : *alike).push_back(tie);
  }
  for (const auto& group : groups) {
    const std::string others =
        group.size() == 2 ? text("'{}'", group[1].axis.input) : text("{} more inputs", group.size() - 1);
    lines.push_back(onnxsmith::describe(group[0]) + (group.size() > 1 ? "; likewise for " + others : ""));
  }
  std::vector<std::string> sets;
  for (const SizeSet& set : size_sets) sets.push_back(onnxsmith::describe(set));
  if (!sets.empty()) lines.push_back("the sizes are " + join(sets, " or "));
  return lines;
}

PaddingPromise strictest(PaddingPromise a, const PaddingPromise& b) {
  if (a.masks.empty() || b.masks.empty()) return a.masks.empty() ? b : a;
  a.padding = std::max(a.padding, b.padding);
  for (const std::string& mask : b.masks) {
    if (!std::ranges::contains(a.masks, mask)) a.masks.push_back(mask);
  }
  return a;
}

Assumptions assumptions_of(const Model& model) {
  const Metadata metadata = metadata_of(model);
  if (!metadata.contains(assumptions_key)) return {};
  std::string cause;
  try {
    return assumptions_from(parse_json_object(metadata.at(assumptions_key)));
  } catch (const InputError& error) {
    cause = error.what();
  } catch (const Json::exception& error) {
    cause = error.what();
  }
  refuse("its metadata entry '{0}' cannot be read ({1}); 'edit --remove-metadata {0}' drops it", assumptions_key,
         cause);
}

void set_assumptions(Model& model, const Assumptions& assumptions) {
  const Json json = json_of(assumptions);
  const bool is_empty = json.size() == 1;
  set_metadata(model, assumptions_key,
               is_empty ? std::nullopt : std::optional(json.dump(-1, ' ', false, Json::error_handler_t::replace)));
}

void rename_in_assumptions(Model& model, const Renames& inputs, const Renames& outputs, const Renames& sizes) {
  const auto renamed = [](const std::string& name, const Renames& renames) {
    return renames.contains(name) ? renames.at(name) : name;
  };
  Assumptions all = assumptions_of(model);
  std::vector<InputAxis*> axes;
  for (AxisTie& tie : all.ties) axes.append_range(std::array{&tie.axis, &tie.equals});
  if (all.decoding) axes.append_range(std::array{&all.decoding->batch, &all.decoding->positions, &all.decoding->cache});
  for (InputAxis* axis : axes) axis->input = renamed(axis->input, inputs);
  for (std::string& mask : all.promise.masks) mask = renamed(mask, inputs);
  for (UnreadPadding& each : all.unread) each = {renamed(each.output, outputs), renamed(each.mask, inputs), each.mark};
  std::erase_if(all.unread, [&](const UnreadPadding& each) {
    return !std::ranges::contains(model.graph->ports, each.output, &Port::name);
  });
  for (SizeSet& set : all.size_sets) {
    for (const auto& [name, size] : std::exchange(set, {})) set[renamed(name, sizes)] = size;
  }
  set_assumptions(model, all);
}

}  // namespace onnxsmith
