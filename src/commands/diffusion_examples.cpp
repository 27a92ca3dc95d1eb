#include "commands/diffusion_examples.h"

#include <algorithm>
#include <cmath>

#include <ranges>
#include "base/error.h"
#include "base/random.h"
#include "execute/editable_model.h"
#include "execute/loading.h"
#include "io/json_file.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

Tensor floats(const Ints& dims, const std::vector<double>& values) {
  return Tensor::from_doubles(ElementType::Float, dims, values);
}

/// Settings only make the inputs more lifelike, so one that cannot be read is done without.
Json json_or_empty(const Path& path) {
  try {
    return read_json_object(path);
  } catch (const InputError&) {
    return Json::object();
  }
}

/// Gradients, flat areas and hard edges, from -1 to 1.
Tensor test_picture() {
  constexpr int64_t side = 64;
  std::vector<double> pixels;
  for (int64_t i = 0; i < 3 * side * side; ++i) {
    const int64_t channel = i / (side * side);
    const int64_t row = i / side % side;
    const int64_t column = i % side;
    const double wave = std::sin(static_cast<double>(row * (channel + 1) + column * (3 - channel)) / 9);
    pixels.push_back((row / 12 + column / 12) % 3 == 0 ? (wave > 0 ? 1 : -1) : wave);
  }
  return floats({1, 3, side, side}, pixels);
}

Tensor noise(double deviation) {
  const Ints dims{1, 16, 16, 16};
  RandomNumbers random(dims.size());
  std::vector<double> values(element_count(dims).value());
  std::ranges::generate(values, [&] { return random.normal() * deviation; });
  return floats(dims, values);
}

std::optional<Tensor> named(const Feeds& outputs, const std::string& name) {
  const auto found = outputs.find(name);
  if (found == outputs.end() || !has_float_kernels(found->second.type())) return std::nullopt;
  return converted(found->second, ElementType::Float);
}

/// Pipelines with two text encoders take the last hidden state but one from each.
std::optional<Tensor> penultimate_state(const Feeds& outputs) {
  int count = 0;
  while (outputs.contains(text("hidden_states.{}", count))) ++count;
  return named(outputs, count < 2 ? "last_hidden_state" : text("hidden_states.{}", count - 2));
}

/// Side by side along the last axis, as far as both reach.
std::optional<Tensor> joined(std::optional<Tensor> left, std::optional<Tensor> right) {
  if (!left || !right || left->rank() != right->rank() || left->rank() < 2) return std::nullopt;
  for (int64_t axis = 0; axis + 1 < left->rank(); ++axis) {
    const int64_t common = std::min(left->dims()[axis], right->dims()[axis]);
    left = sliced(*left, axis, 0, common);
    right = sliced(*right, axis, 0, common);
  }
  return concatenated({*left, *right}, left->rank() - 1);
}

}  // namespace

double DiffusionExamples::setting(const Path& file, const std::string& key, double fallback) const {
  const Json settings = json_or_empty(folder_.root / file);
  const double value = settings.contains(key) && settings[key].is_number() ? settings[key].get<double>() : fallback;
  return value > 0 ? value : fallback;
}

/// CLIP's first token gives by far the largest activations.
Examples DiffusionExamples::for_text_encoder(const std::string& name) const {
  constexpr int64_t length = 77;
  const Json vocabulary =
      json_or_empty(folder_.root / ("tokenizer" + name.substr(std::string_view("text_encoder").size())) / "vocab.json");
  Ints ids;
  for (const std::string& token : split(
           "<|startoftext|> a</w> photo</w> of</w> a</w> red</w> boat</w> on</w> a</w> lake</w> <|endoftext|>", " ")) {
    if (vocabulary.contains(token) && vocabulary[token].is_number_integer())
      ids.push_back(vocabulary[token].get<int64_t>());
  }
  if (ids.size() < 2) return {};
  ids.resize(length, ids.back());
  return {{"input_ids", {Tensor::from_integers(ElementType::Int64, {1, length}, ids)}}};
}

Examples DiffusionExamples::for_denoiser(const std::string& name) {
  const Feeds& first = outputs_of("text_encoder");
  const Feeds& second = outputs_of("text_encoder_2");
  Examples examples;
  // Which of these a denoiser takes shows in its width.
  for (const auto& state :
       {named(first, "last_hidden_state"), joined(penultimate_state(first), penultimate_state(second)),
        penultimate_state(second), named(outputs_of("text_encoder_3"), "last_hidden_state")}) {
    if (state) examples["encoder_hidden_states"].push_back(*state);
  }
  for (const auto& pooled : {named(second, "text_embeds"), named(first, "pooler_output"),
                             joined(named(first, "text_embeds"), named(second, "text_embeds"))}) {
    for (const char* input : {"text_embeds", "pooled_projections"}) {
      if (pooled) examples[input].push_back(*pooled);
    }
  }
  // Flux, which alone is given the places of its patches, counts time from 0 to 1.
  const double steps = setting("scheduler/scheduler_config.json", "num_train_timesteps", 1000);
  const double unit = std::ranges::contains(folder_.find(name)->input_names, "img_ids") ? steps : 1;
  for (const double step : {steps - 1, 1.0, std::floor(steps / 2)})
    examples["timestep"].push_back(floats({}, {step / unit}));
  examples["time_ids"] = {floats({1, 6}, {1024, 1024, 0, 0, 1024, 1024}), floats({1, 5}, {1024, 1024, 0, 0, 6})};
  return examples;
}

Examples DiffusionExamples::for_decoder() {
  constexpr double usual_scaling = 0.18215;
  std::vector latents{noise(1 / setting("vae_decoder/config.json", "scaling_factor", usual_scaling))};
  const Feeds& encoded = outputs_of("vae_encoder");
  if (const auto drawn = named(encoded, "latent_sample")) latents.insert(latents.begin(), *drawn);
  // Means, then logarithms of variances.
  if (const auto both = named(encoded, "latent_parameters"); both && both->rank() == 4)
    latents.insert(latents.begin(), sliced(*both, 1, 0, both->dims()[1] / 2));
  return {{"latent_sample", latents}};
}

Examples DiffusionExamples::for_component(const std::string& name) {
  if (!std::filesystem::exists(folder_.root / "model_index.json")) return {};
  if (preferred_.contains(name)) return preferred_.at(name);
  if (name.starts_with("text_encoder")) return for_text_encoder(name);
  if (name == "unet" || name == "transformer" || name == "controlnet") return for_denoiser(name);
  if (name == "vae_encoder") return {{"sample", {test_picture()}}};
  return name == "vae_decoder" ? for_decoder() : Examples{};
}

void DiffusionExamples::prefer(const std::string& name, const DataSet& inputs) {
  for (const NamedTensor& each : inputs.tensors) preferred_[name][each.name] = {each.tensor};
}

bool DiffusionExamples::depends_on(const std::string& name, const std::string& other) {
  if (name.starts_with("vae_")) return name == "vae_decoder" && other == "vae_encoder";
  return other.starts_with("tokenizer") ||
         (!name.starts_with("text_encoder") && (other.starts_with("text_encoder") || other == "scheduler"));
}

const Feeds& DiffusionExamples::outputs_of(const std::string& name) {
  const auto [entry, is_new] = outputs_.try_emplace(name);
  const ModelFolder::Component* component = folder_.find(name);
  if (!is_new || component == nullptr) return entry->second;
  EditableModel model(folder_.root / component->file);
  const Graph& graph = *model.model().graph;
  InputSource inputs{.profile = profile_simplified(model.model(), model.inference(), runtime_), .synthetic_sets = 1};
  add_examples(inputs.profile, for_component(name));
  model.open();
  for (const Capture& run :
       capture_values(runtime_, model.rewriter(), {.wanted = graph.outputs(), .inputs = inputs, .memory = memory_})
           .runs) {
    for (const auto& [port, output] : std::views::zip(graph.ports, graph.outputs())) {
      if (run.tensors.contains(output)) entry->second[port.name] = run.tensors.at(output);
    }
  }
  return entry->second;
}

}  // namespace onnxsmith
