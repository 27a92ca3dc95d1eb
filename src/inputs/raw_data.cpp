#include "inputs/raw_data.h"

#include <algorithm>
#include <ranges>

#include "algebra/size_names.h"
#include "base/error.h"
#include "base/links.h"
#include "base/staging.h"
#include "io/callback.h"
#include "io/numpy_reader.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

constexpr std::array processor_names{"tokenizer.json",
                                     "tokenizer_config.json",
                                     "special_tokens_map.json",
                                     "vocab.txt",
                                     "vocab.json",
                                     "merges.txt",
                                     "chat_template.jinja",
                                     "chat_template.json",
                                     "config.json",
                                     "generation_config.json",
                                     "preprocessor_config.json",
                                     "processor_config.json",
                                     "modules.json",
                                     "sentence_bert_config.json"};

Json folders_json(const std::vector<Path>& processor) {
  // Python will read them, and a downloaded model may hold any link.
  for (const Path& file : processor_files(processor) | std::views::values) {
    if (fs::is_symlink(file)) refuse_outside_links(file, file.parent_path());
  }
  return processor | std::views::transform([](const Path& each) { return each.string(); }) |
         std::ranges::to<std::vector>();
}

Json port_json(const InputSpec& input, const SizeSet& sizes) {
  using enum InputSpec::Role;
  Json shape = input.facts.shape ? Json::array() : Json();
  for (const Dim dim : input.facts.shape.value_or(Dims{})) {
    const auto size = size_in(dim, sizes);
    shape.push_back(size ? Json(*size) : Json(plain_name(dim).empty() ? dim.to_string() : plain_name(dim)));
  }
  const bool indexes = input.role == Indices || input.role == SignedIndices;
  Json limit;
  for (const Dim each : indexes ? input.limits : Dims{}) {
    if (each.is_constant() && (limit.is_null() || limit > *each.constant())) limit = *each.constant();
  }
  return {{"name", input.name},
          {"type", name_of(input.facts.type)},
          {"shape", shape},
          {"use", indexes ? "indices" : (input.role == Mask ? "mask" : (input.role == Lengths ? "lengths" : "values"))},
          {"limit", limit},
          {"is_required", !input.default_value && !input.is_optional}};
}

Json limits_json(const RawRequest& request, const InputProfile& profile) {
  Json most =
      request.takes_all ? Json::object() : Json{{"texts", 512}, {"sounds", 128}, {"pictures", 512}, {"tokens", 1024}};
  // Nobody asked for the built-in texts, so a large model gets few. Each has about 25 tokens.
  constexpr int64_t weights_times_texts = 3'000'000'000;
  if (request.data.empty())
    most["texts"] = std::max<int64_t>(4, weights_times_texts / std::max<int64_t>(profile.parameters, 1));
  if (!request.may_pad) most["batch"] = 1;
  return most;
}

/// Python's refusals start with the file at fault, and need no model's name in front.
Json ask_about_data(const Json& request) try {
  return call_python("prepare", request);
} catch (const InputError& error) {
  const std::string message = error.what();
  const size_t end = message.find(": ");
  if (end == std::string::npos) throw;
  throw FileError(message.substr(0, end), message.substr(end + 2));
}

}  // namespace

RawSets prepare_raw_data(const RawRequest& request, const InputProfile& profile) {
  const Staging scratch(fs::temp_directory_path() / "onnxsmith-inputs");
  Json inputs = Json::array();
  for (const InputSpec& input : profile.inputs) inputs.push_back(port_json(input, request.sizes));
  const Json answer = ask_about_data({{"data", request.data.string()},
                                      {"folders", folders_json(request.processor)},
                                      {"inputs", inputs},
                                      {"output", scratch.path("").string()},
                                      {"most", limits_json(request, profile)},
                                      {"mean", request.pixels.mean},
                                      {"deviation", request.pixels.deviation}});
  if (answer.contains("unfit")) return {.unfit = answer["unfit"]};
  RawSets made{.provenance = {answer.at("kind"), answer.at("total"), request.data.empty(), answer.at("embeds"),
                              request.processor, answer.at("example"), answer.at("warnings")}};
  Spill spill(data_in_memory);
  for (const auto& [number, entry] : std::views::enumerate(answer.at("sets").get<std::vector<Json>>())) {
    DataSet& set = made.sets.emplace_back(entry.at("origin").get<std::string>());
    set.portion = {entry.at("items"), entry.at("queries")};
    const Path file = scratch.path(text("{}.npz", number));
    for (const auto& [array, input] : std::views::zip(read_npz(file), profile.inputs)) {
      const bool is_left_out = array.tensor.dims() == Ints{0};
      if (!is_left_out)
        set.tensors.push_back({array.tensor.count() > 0 ? spill.store(array.tensor) : array.tensor, input.name});
    }
    fs::remove(file);
  }
  return made;
}

std::vector<Path> processor_beside(const Path& model) {
  if (fs::is_directory(model)) return {model};
  const Path own = model.has_parent_path() ? model.parent_path() : ".";
  const Path real = fs::absolute(model).lexically_normal().parent_path();
  const std::string name = real.filename();
  // The layouts of the hub and of diffusers.
  if (name == "onnx") return {real.parent_path(), own};
  if (constexpr std::string_view encoder = "text_encoder"; name.starts_with(encoder))
    return {real.parent_path() / ("tokenizer" + name.substr(encoder.size())), own};
  return {own};
}

Path find_processor(const Path& named) {
  if (fs::exists(named)) return fs::is_directory(named) ? named : fs::absolute(named).parent_path();
  return call_python("processor", {{"name", named.string()}}).at("folder").get<std::string>();
}

std::map<std::string, Path> processor_files(const std::vector<Path>& processor) {
  std::map<std::string, Path> files;
  for (const Path& folder : processor) {
    for (const char* name : processor_names) {
      if (std::error_code absent; fs::is_regular_file(folder / name, absent)) files.try_emplace(name, folder / name);
    }
  }
  return files;
}

bool has_tokenizer(const std::vector<Path>& processor) {
  const auto files = processor_files(processor);
  return files.contains("tokenizer.json") || files.contains("merges.txt") ||
         (files.contains("vocab.txt") && files.contains("tokenizer_config.json"));
}

std::vector<Ints> built_in_prompts(const std::vector<Path>& processor) {
  return call_python("prompts", {{"folders", folders_json(processor)}}).at("prompts");
}

std::vector<std::vector<std::string>> words_in(const std::vector<Ints>& rows, const std::vector<Path>& processor,
                                               bool by_frame) {
  const Staging scratch(fs::temp_directory_path() / "onnxsmith-words");
  const Path file = scratch.path("tokens.json");
  write_json(rows, file);
  return call_python("words", {{"folders", folders_json(processor)}, {"file", file.string()}, {"by_frame", by_frame}})
      .at("words");
}

}  // namespace onnxsmith
