#include "build/component.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "base/links.h"
#include "build/recipe_keys.h"
#include "commands/diffusion_examples.h"
#include "execute/loading.h"
#include "inputs/resolve_inputs.h"
#include "io/callback.h"
#include "io/model_reader.h"
#include "plan/precision.h"
#include "publish/destination.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

bool is_model(const Path& name) { return name.extension() == ".onnx" || names_text_model(name); }

/// Settings for quantizing do not apply to the variants that do not quantize.
Json for_precision(Json settings, bool quantizes) {
  for (const Option& option : option_table) {
    if (!quantizes && option.is(Option::Quantizing)) settings.erase(option.key);
  }
  if (settings.value("precision", "fp32") == "fp32") settings.erase("force_fp32_ops");
  return settings;
}

/// Moves each NAME.-K in an edit further back, where no export has done so.
Json with_clip_skip(const Json& edit, int64_t skip) {
  const auto moved = [&](const std::string& name) {
    const size_t minus = name.rfind(".-");
    const auto steps = minus == std::string::npos ? std::nullopt : parse_integer(name.substr(minus + 2));
    return steps ? text("{}.-{}", name.substr(0, minus), *steps + skip) : name;
  };
  Json all = Json::object();
  for (const auto& [key, value] : edit.items()) {
    for (const auto& [name, each] : value.items()) {
      value.is_array() ? all[key].push_back(moved(each)) : void(all[key][moved(name)] = each);
    }
  }
  return all;
}

/// A model's file and its data files, by their names among `files`.
Files parts_of(const Files& files, const std::string& model) {
  Files parts{{model, files.at(model)}};
  for (const std::string& location :
       names_text_model(model) ? std::vector<std::string>{} : read_data_locations(files.at(model).path)) {
    const std::string name = (Path(model).parent_path() / location).lexically_normal();
    if (!files.contains(name)) throw FileError(files.at(model).path, text("its data file '{}' is missing", location));
    parts[name] = files.at(name);
  }
  return parts;
}

}  // namespace

struct ComponentBuilder::Work {
  std::string variant;
  std::string name;
  Json settings;
  bool is_alone = false;
  bool is_exported = false;
  bool is_optimized = false;
  Product product;
  /// Its folder, where that is in a diffusers pipeline.
  Path pipeline_part;

  Step step(const char* command) const { return {variant, name, command}; }
};

const Json& ComponentBuilder::ask_python(const std::string& verb, const Json& request) {
  Json& answer = answers_[verb + json_text(request)];
  if (answer.is_null()) answer = call_python(verb, request);
  return answer;
}

const Json& ComponentBuilder::export_plan(const Json& settings) {
  return ask_python("plan", {{"source", settings["export"]}, {"lora", settings.value("lora", "")}});
}

std::vector<std::string> ComponentBuilder::exportable(const Json& settings) {
  std::vector<std::string> names;
  for (const auto& [name, component] : export_plan(settings).at("components").items()) names.push_back(name);
  return names;
}

void ComponentBuilder::add_settings(Step& step, const Json& settings, unsigned kind, bool is_edit_table) {
  for (const auto& [option, steps] : is_edit_table ? edit_keys() : component_keys()) {
    const Option& key = *option;
    const Json value = settings.value(key.key, Json());
    if ((steps & kind) == 0 || value.is_null() || (!key.value.usual.empty() && value == key.value.usual)) continue;
    const std::string flag = key.flag();
    if (key.type == Option::Switch && value != key.is_on_by_default()) step.flags.push_back(flag);
    if (key.type == Option::Switch) continue;
    int number = 0;
    for (const auto& [name, each] : value.items()) {
      const auto word = each.get<std::string>();
      if (key.type != Option::File && key.type != Option::Files) {
        const bool is_file = key.key == "freeze" && word.starts_with('/');
        if (is_file) step.inputs["freeze " + name] = cache_.digest(word);
        (is_file ? step.paths : step.flags)
            .push_back(key.type == Option::Table ? text("{}={}={}", flag, name, word) : text("{}={}", flag, word));
        continue;
      }
      if (key.key == "processor") {
        add_processor(step, {find_processor(word)});
        continue;
      }
      step.paths.push_back(text("{}={}", flag, word));
      const std::string label = key.type == Option::Files ? text("{} {}", key.key, ++number) : std::string(key.key);
      // The toolkit counts by its version.
      if (key.key == "rknn_python") continue;
      if (key.key == "data" && in_lower_case(Path(word).extension()) == ".txt") {
        for (int place = 0; const std::string listed : ask_python("listed_files", {{"data", word}}).at("files"))
          step.inputs[text("data/{}", place++)] = cache_.digest(listed);
      }
      for (const auto& [inner, file] : cache_.files_at(word))
        step.inputs[fs::is_directory(word) ? text("{}/{}", label, inner) : label] = file.digest;
    }
  }
}

void ComponentBuilder::add_processor(Step& step, const std::vector<Path>& folders) const {
  for (const Path& folder : folders) step.paths.push_back("--internal-processor=" + folder.string());
  for (const auto& [name, file] : processor_files(folders)) step.inputs["processor/" + name] = cache_.digest(file);
}

void ComponentBuilder::take(Work& work, const Step& step, const std::string& folder) {
  const auto entry = runner_.run(step);
  work.product.is_complete = work.product.is_complete && entry;
  if (!entry) return;
  for (const auto& [name, file] : entry->files) work.product.files[(Path(folder) / name).lexically_normal()] = file;
  work.product.steps.push_back(*entry);
}

void ComponentBuilder::export_source(Work& work) {
  const Json& plan = export_plan(work.settings);
  const auto known = exportable(work.settings);
  const std::string wanted = work.settings.value("component", known.size() == 1 ? known[0] : work.name);
  if (!std::ranges::contains(known, wanted))
    refuse("{} has no component '{}'{}", work.settings["export"].get<std::string>(), wanted, suggestion(wanted, known));
  const Json& component = plan["components"][wanted];
  // Only what this component depends on, so that another LoRA leaves the VAE alone.
  Json settings = Json::object();
  for (const std::string key : component["settings"]) settings[key] = work.settings.value(key, Json());
  if (!work.settings.contains("lora")) settings.erase("lora_scale");
  Step step = work.step("export");
  step.flags = {"--only=" + wanted};
  add_settings(step, settings, command::exporting);
  const Path source = plan["folder"].get<std::string>();
  step.paths.push_back(source);
  for (const std::string name : component["files"]) step.inputs[name] = cache_.digest(source / name);
  step.inputs["its classes"] = component["classes"];
  for (const auto& [package, version] : plan["versions"].items()) step.inputs["Python's " + package] = version;
  work.is_exported = true;
  const std::string own_folder = component["folder"];
  const bool keeps_place = wanted == work.name ? (own_folder != "." || known.size() > 1 || work.is_alone)
                                               : (work.is_alone && known.size() == 1);
  take(work, step, "");
  if (keeps_place) return;
  for (auto& [name, file] : std::exchange(work.product.files, {}))
    work.product.files[work.name / Path(name).lexically_relative(own_folder)] = file;
}

void ComponentBuilder::import_source(Work& work) {
  Json& settings = work.settings;
  Path source = settings["import"].get<std::string>();
  // A step's flags are stored, and the files that they name must count in its key.
  const Json extra = settings.value("extra_options", Json::object());
  if (extra.contains("hf_token")) refuse("{}: a recipe takes no hf_token; set $HF_TOKEN instead", work.name);
  if (extra.contains("adapter_path")) refuse("{}: write adapter_path as lora, outside extra_options", work.name);
  const bool is_file = source.extension() == ".gguf";
  if (source.is_relative())
    source = is_file ? ask_python("checkpoint", {{"name", source.string()}})["path"].get<std::string>()
                     : ask_python("download", {{"source", source.string()}})["folder"].get<std::string>();
  if (!fs::exists(source)) throw FileError(source, "there is no such file or folder");
  // In a recipe a float type leaves the weights at int4, where -p alone would keep them in floats.
  if (is_float_precision(settings.value("precision", ""))) settings.emplace("weights", "int4");
  Step step = work.step("import");
  add_settings(step, for_precision(settings, settings.value("weights", "") != "float"), command::import);
  step.paths.push_back(source);
  std::error_code absent;
  if (fs::is_regular_file(source)) step.inputs[source.filename()] = cache_.digest(source);
  for (const Path& file : fs::directory_iterator(source, absent)) {
    const bool is_read =
        std::ranges::contains(std::array{".json", ".safetensors", ".jinja", ".model", ".txt"}, file.extension());
    if (is_read && fs::is_regular_file(file)) step.inputs[file.filename()] = cache_.digest(file);
  }
  for (const Path& file : fs::directory_iterator(source / "additional_chat_templates", absent)) {
    if (fs::is_regular_file(file)) step.inputs[file.lexically_relative(source)] = cache_.digest(file);
  }
  take(work, step, work.is_alone ? "" : work.name);
}

/// A file, a folder with a folder of the component's name, or that folder itself. Returns false when it is missing.
bool ComponentBuilder::stored_source(Work& work, const char* key) {
  Path source = work.settings[key].get<std::string>();
  const Path named = source;
  const std::string wanted = work.settings.value("component", work.name);
  const auto holds_model = [](const Path& folder) {
    std::error_code absent;
    return std::ranges::any_of(fs::directory_iterator(folder, absent), [](const Path& file) { return is_model(file); });
  };
  if (!fs::exists(source) && !(is_model(source) && work.settings.value("export_if_missing", false)))
    throw FileError(source, "there is no such file or folder");
  if (fs::is_directory(source) && (fs::exists(source / wanted) || !holds_model(source))) source /= wanted;
  if (!fs::is_regular_file(source) && !holds_model(source)) {
    if (!work.settings.value("export_if_missing", false) || !work.settings.contains("export"))
      throw FileError(source, "holds no model");
    warnings_.push_back(text("{}: there is no model at {}, so it is exported", work.name, source.string()));
    return false;
  }
  if (fs::is_directory(named)) refuse_outside_links(source, named);
  Files files = cache_.files_at(source);
  if (fs::is_regular_file(source)) {
    read_model(source);  // refuses data files outside its folder
    for (const std::string& location :
         names_text_model(source) ? std::vector<std::string>{} : read_data_locations(source))
      files[Path(location).lexically_normal()] = {source.parent_path() / location,
                                                  cache_.digest(source.parent_path() / location)};
    for (const auto& [name, file] :
         fs::exists(samples_beside(source)) ? cache_.files_at(samples_beside(source)) : Files{})
      files[samples_beside(source).filename() / name] = file;
  }
  for (const auto& [name, file] : files) work.product.files[Path(work.name) / name] = file;
  work.is_optimized = std::string_view(key) == "optimized";
  if (fs::is_directory(source) && fs::exists(source / "../model_index.json")) work.pipeline_part = real_folder(source);
  return true;
}

Step ComponentBuilder::step_on(const Work& work, const char* command, const Files& files, const std::string& model,
                               const std::string& result) const {
  Step step = work.step(command);
  step.model = result;
  step.paths.push_back(files.at(model).path);
  for (const auto& [name, file] : parts_of(files, model)) step.inputs[Path(name).filename()] = file.digest;
  return step;
}

/// What the source has beside it, or else what its pipeline would feed it, which matters when it loses precision.
void ComponentBuilder::add_samples(Step& step, const Work& work, const Path& samples) const {
  const auto read = [&](const Path& folder) {
    for (const auto& [name, file] : cache_.files_at(folder)) step.inputs[folder.filename() / name] = file.digest;
  };
  if (fs::exists(samples)) {
    step.paths.push_back("--internal-samples=" + samples.string());
    read(samples);
  } else if (!work.pipeline_part.empty() && work.settings.value("precision", "fp32") != "fp32") {
    step.paths.push_back("--internal-pipeline-part=" + work.pipeline_part.string());
    for (const auto& [name, file] : cache_.files_at(work.pipeline_part)) {
      if (name.ends_with(".json")) step.inputs[name] = file.digest;
    }
    for (const Path& other : fs::directory_iterator(work.pipeline_part.parent_path())) {
      if (DiffusionExamples::depends_on(work.pipeline_part.filename(), other.filename())) read(other);
    }
  } else {
    return;
  }
  const Json renamed = work.settings.value(Json::json_pointer("/edit/rename"), Json::object());
  for (const auto& [old, fresh] : renamed.items())
    step.flags.push_back(text("--internal-renamed={}={}", old, fresh.get<std::string>()));
}

/// Replaces one of the source's models with what its steps make of it.
void ComponentBuilder::process(Work& work, const std::string& model) {
  const Json& settings = work.settings;
  const std::string folder = Path(model).parent_path();
  const std::string stem = Path(model).stem();
  Files& files = work.product.files;
  const Path samples = samples_beside(files.at(model).path);
  const std::vector<Path> processor = processor_beside(files.at(model).path);
  const auto remove_model = [&](const std::string& name) {
    const Files parts = parts_of(files, name);
    std::erase_if(files, [&](const auto& entry) { return parts.contains(entry.first); });
    return parts;
  };
  std::string current = model;
  if (settings.contains("edit")) {
    Step step = step_on(work, "edit", remove_model(model), model, stem + ".onnx");
    const int64_t skip = work.is_exported ? 0 : parse_integer(settings.value("clip_skip", "0")).value_or(0);
    add_settings(step, with_clip_skip(settings["edit"], skip), command::edit, true);
    add_settings(step, settings, command::edit);
    // The check of an edit runs on them.
    for (const auto& [name, file] : fs::exists(samples) ? cache_.files_at(samples) : Files{})
      step.inputs[samples.filename() / name] = file.digest;
    take(work, step, folder);
    current = Path(folder) / step.model;
    if (!files.contains(current) && !work.is_optimized) return runner_.expect(work.step("optimize"), "edit");
  }
  if (work.is_optimized) return;
  const Files source = remove_model(current);
  const auto optimize = [&](const Json& own, const std::string& name) {
    Step step = step_on(work, "optimize", source, current, own.value("split", Json()).empty() ? name + ".onnx" : name);
    if (own.value("compile", false) || own.value("check", false) || own.contains("board"))
      step.inputs["rknn-toolkit2"] =
          ask_python("rknn_version", {{"python", own.value("rknn_python", "")}}).at("version");
    add_settings(step, for_precision(own, own.value("precision", "").starts_with("int")), command::optimize);
    if (!own.contains("processor") && (own.contains("data") || has_tokenizer(processor)))
      add_processor(step, processor);
    if (!own.contains("data")) add_samples(step, work, samples);
    take(work, step, folder);
  };
  const Json sets = settings.value("shape_sets", Json()).empty() ? Json{{"", Json::object()}} : settings["shape_sets"];
  for (const auto& [set, sizes] : sets.items()) {
    Json own = settings;
    own.merge_patch(sizes);
    const std::string name = set.empty() ? stem : text("{}.{}", stem, set);
    optimize(own, name);
    if (!own.value("keep_fp32", false) || own.value("precision", "fp32") == "fp32") continue;
    own["precision"] = "fp32";
    optimize(own, name + ".fp32");
  }
}

/// A setting may be meant for other components, so this only warns. But no LoRA may be left out.
void ComponentBuilder::note_unused(const Work& work, unsigned steps, std::string_view kind) {
  std::vector<std::string> unused;
  for (const auto& [name, value] : work.settings.items()) {
    const auto key = std::ranges::find(component_keys(), name, &RecipeKey::name);
    const bool is_listed = key != component_keys().end();
    const unsigned needed =
        name == "edit" ? command::edit : (is_listed && name != "keep_fp32" ? key->steps : command::optimize);
    const bool moves_edit = name == "clip_skip" && (steps & command::edit) != 0;
    if (needed == 0 || (needed & steps) != 0 || moves_edit || (is_listed && value == key->option->value.usual))
      continue;
    if (name.starts_with("lora") && work.settings.contains("lora"))
      refuse("{}: '{}' cannot be applied to a component that is {}; write {} = \"\" for it", work.name, name, kind,
             name);
    if (name != "lora_scale") unused.push_back(name);
  }
  if (!unused.empty())
    warnings_.push_back(text("{}: it is {}, so these do not apply: {}", work.name, kind, join(unused, ", ")));
}

Product ComponentBuilder::build(const std::string& variant, const std::string& name, const Json& settings,
                                bool is_alone, bool stops_at_source) {
  Work work{variant, name, settings, is_alone};
  const int sources = static_cast<int>(settings.count("import") + settings.count("onnx") + settings.count("optimized"));
  if (sources > 1 || (sources == 0 && !settings.contains("export")))
    refuse("the component '{}' needs exactly one of export, import, onnx and optimized", name);
  if (settings.contains("import")) {
    note_unused(work, command::import, "imported");
    import_source(work);
    return work.product;
  }
  if (sources == 0 || !stored_source(work, settings.contains("onnx") ? "onnx" : "optimized")) export_source(work);
  if (name != "config") {
    const unsigned steps =
        command::edit | (work.is_exported ? command::exporting : 0U) | (work.is_optimized ? 0U : command::optimize);
    note_unused(work, steps,
                work.is_exported ? "exported" : (work.is_optimized ? "optimized already" : "in ONNX already"));
  }
  if (stops_at_source) return work.product;
  if (!work.product.is_complete && name != "config") runner_.expect(work.step("optimize"), "export");
  for (const std::string& model :
       work.product.files | std::views::keys | std::views::filter(is_model) | std::ranges::to<std::vector>())
    process(work, model);
  std::erase_if(work.product.files,
                [](const auto& entry) { return Path(entry.first).parent_path().extension() == ".samples"; });
  return work.product;
}

}  // namespace onnxsmith
