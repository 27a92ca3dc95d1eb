#include "commands/model_folder.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/links.h"
#include "execute/loading.h"
#include "io/json_file.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

/// Follows the links that stay among the model's files. `above` holds the real folders on the way here.
void list_files(ModelFolder& folder, const Path& inner, std::vector<Path> above, std::vector<Path>& files) {
  const Path here = fs::canonical(folder.root / inner);
  if (std::ranges::contains(above, here)) throw FileError(folder.root / inner, "links to a folder that holds it");
  above.push_back(here);
  std::set<Path> names;
  for (const auto& entry : fs::directory_iterator(here)) names.insert(entry.path().filename());
  if (names.empty()) folder.empty_folders.push_back(inner);
  for (const Path& name : names) {
    const Path path = folder.root / inner / name;
    if (name == ".git" || name == ".cache" || name.string().starts_with(".onnxsmith-")) continue;
    if (!fs::exists(path)) throw FileError(path, "links to a file that does not exist");
    if (fs::is_symlink(path)) refuse_outside_links(path, folder.root);
    if (fs::is_directory(path)) {
      list_files(folder, inner / name, above, files);
    } else if (fs::is_regular_file(path)) {
      files.push_back(inner / name);
      folder.sources.push_back(fs::canonical(path));
    }
  }
}

/// macOS leaves a "._" file of attributes beside each file.
bool is_model(const Path& file) { return file.extension() == ".onnx" && !file.filename().string().starts_with("._"); }

ModelFolder::Component read_component(const Path& root, const Path& file, bool is_alone, std::set<Path>& data_files) {
  const ModelFile source = load_model(root / file);
  const bool is_named_by_folder = is_alone && file.has_parent_path();
  ModelFolder::Component component{is_named_by_folder ? file.parent_path() : Path(file).replace_extension(), file,
                                   !source.data_files.empty()};
  for (const std::string& location : read_data_locations(root / file))
    data_files.insert((file.parent_path() / location).lexically_normal());
  for (const Value* input : source.model.graph->inputs()) {
    component.input_names.push_back(input->name);
    if (!input->declaration || !input->declaration->type || !input->declaration->type->shape) continue;
    for (const DeclaredDim& dim : *input->declaration->type->shape) component.size_names.push_back(dim.name);
  }
  return component;
}

/// A diffusers pipeline lists its parts as "name": ["library", "class"], with nulls for one that it does without.
void check_index(ModelFolder& folder, const std::vector<Path>& files) {
  const Path index_path = folder.root / "model_index.json";
  if (!fs::exists(index_path)) return;
  const auto holds = [&](const std::string& name, bool needs_model) {
    return std::ranges::any_of(files, [&](const Path& file) {
      return file.has_parent_path() && *file.begin() == name && (!needs_model || is_model(file));
    });
  };
  const Json index = read_json_object(index_path);
  for (const auto& [name, entry] : index.items()) {
    if (name.starts_with('_') || !entry.is_array() || entry.size() != 2 || !entry[1].is_string()) continue;
    const auto kind = entry[1].get<std::string>();
    const bool is_network = kind.contains("Model") || kind.contains("Autoencoder") || kind.contains("Checker");
    // Exporters split the VAE in two, of which drawing from text needs the decoder only.
    if (holds(name, is_network) || (name == "vae" && holds("vae_decoder", true))) continue;
    const std::string lack = text("it names the component '{}', but there is no {}", name,
                                  is_network ? ".onnx file in " + name + "/" : "folder " + name + "/");
    // Exporters drop these two and leave their entries.
    const bool was_dropped = (name == "safety_checker" && kind != "OnnxRuntimeModel") || name == "feature_extractor";
    if (!was_dropped) throw FileError(index_path, lack);
    folder.warnings.push_back(text("{}: {}", index_path.string(), lack));
  }
}

}  // namespace

const ModelFolder::Component* ModelFolder::find(std::string_view name) const {
  const auto found = std::ranges::find(components, name, &Component::name);
  return found == components.end() ? nullptr : &*found;
}

std::vector<std::string> ModelFolder::names() const {
  return components | std::views::transform(&Component::name) | std::ranges::to<std::vector>();
}

ModelFolder scan_model_folder(const Path& root) {
  ModelFolder folder{root};
  std::vector<Path> files;
  list_files(folder, "", {}, files);
  if (std::ranges::none_of(files, is_model)) throw FileError(root, "the folder holds no .onnx file");
  check_index(folder, files);
  std::set<Path> data_files;
  for (const Path& file : files) {
    const auto is_sibling = [&](const Path& other) {
      return is_model(other) && other.parent_path() == file.parent_path();
    };
    if (is_model(file))
      folder.components.push_back(
          read_component(root, file, std::ranges::count_if(files, is_sibling) == 1, data_files));
  }
  std::ranges::copy_if(files, std::back_inserter(folder.other_files),
                       [&](const Path& file) { return !is_model(file) && !data_files.contains(file); });
  return folder;
}

}  // namespace onnxsmith
