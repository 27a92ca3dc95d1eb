#include "importers/checkpoint.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "base/paths.h"
#include "importers/mxfp4.h"
#include "importers/settings.h"
#include "io/safetensors.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

std::set<Path> shards_in_index(const Path& index) {
  Settings settings(index);
  const Json& map = settings.value("weight_map");
  if (!map.is_object() || map.empty() || !std::ranges::all_of(map, &Json::is_string))
    settings.refuse_key("weight_map", "must name a file for each tensor");
  std::set<Path> shards;
  for (const Json& name : map) {
    const Path file = Path(name.get<std::string>()).lexically_normal();
    if (!stays_inside(file)) throw FileError(index, text("it names {}, which is outside its folder", name.dump()));
    shards.insert(index.parent_path() / file);
  }
  return shards;
}

std::set<Path> weight_files(const Path& folder) {
  if (fs::exists(folder / "model.safetensors")) return {folder / "model.safetensors"};
  if (const Path index = folder / "model.safetensors.index.json"; fs::exists(index)) return shards_in_index(index);
  std::set<Path> found;
  Path other;
  for (const Path& file : fs::directory_iterator(folder)) {
    const std::string name = file.filename();
    if (file.extension() == ".safetensors" && !name.starts_with('.') && !name.starts_with("adapter_"))
      found.insert(file);
    if (std::ranges::contains(std::array{".bin", ".pt", ".pth", ".gguf"}, file.extension()) &&
        name != "training_args.bin")
      other = other.empty() ? file : std::min(other, file);
  }
  if (!found.empty()) return found;
  if (other.extension() == ".gguf") throw FileError(other, "to import a GGUF file, name it instead of its folder");
  if (!other.empty())
    throw FileError(
        other, "a pickle can run code, and is not read; save the model with save_pretrained, which writes safetensors");
  throw FileError(folder, "holds no .safetensors file");
}

}  // namespace

Checkpoint::Checkpoint(Path folder) : folder_(std::move(folder)) {
  for (const Path& file : weight_files(folder_)) add_file(file);
  about_file(folder_, [&] { decode_mxfp4_experts(tensors_); });
}

void Checkpoint::add_file(const Path& file) {
  files_.push_back(file);
  for (auto& [name, tensor] : read_safetensors(file)) {
    if (!tensors_.emplace(name, std::move(tensor)).second)
      throw FileError(file, text("another file holds '{}' too", name));
  }
}

std::vector<std::string> Checkpoint::names() const {
  return tensors_ | std::views::keys | std::ranges::to<std::vector>();
}

const Tensor& Checkpoint::stored(const std::string& name) const {
  const std::string module = name.substr(0, name.rfind('.'));
  for (const char* sign :
       {".qweight", ".weight_packed", ".weight_scale", ".weight_scale_inv", ".scales", ".weight.absmax"}) {
    if (has(module + sign))
      throw FileError(folder_,
                      text("it holds '{}{}', so it is quantized already; use the original checkpoint", module, sign));
  }
  if (!has(name)) {
    auto others = names();
    std::erase_if(others, [&](const std::string& other) { return !other.ends_with(name) && !name.ends_with(other); });
    throw FileError(folder_,
                    text("the tensor '{}' is missing{}", name, others.empty() ? "" : text("; it has '{}'", others[0])));
  }
  const Tensor& tensor = tensors_.at(name);
  if (!has_float_kernels(tensor.type()))
    throw FileError(folder_,
                    text("the tensor '{}' holds {}{}; fp32, fp16 and bf16 are read", name, name_of(tensor.type()),
                         is_float(tensor.type()) ? "" : ", so it is quantized already"));
  return tensor;
}

Tensor Checkpoint::take(const std::string& name, const Ints& dims) {
  const Tensor& tensor = stored(name);
  if (tensor.dims() != dims)
    throw FileError(folder_, text("the tensor '{}' is {}, but config.json asks for {}", name, dims_text(tensor.dims()),
                                  dims_text(dims)));
  taken_.insert(name);
  return converted(tensor, ElementType::Float);
}

void Checkpoint::rename(const std::function<std::string(std::string)>& name_for) {
  std::map<std::string, Tensor> renamed;
  for (auto& [name, tensor] : tensors_) {
    if (!renamed.emplace(name_for(name), std::move(tensor)).second)
      throw FileError(folder_, text("it holds '{}' twice, under two prefixes", name_for(name)));
  }
  tensors_ = std::move(renamed);
}

bool Checkpoint::is_skipped(const std::string& name) const {
  return std::ranges::any_of(skipped_, [&](const std::string& prefix) { return name.starts_with(prefix); });
}

void Checkpoint::refuse_leftovers() const {
  auto left = names();
  // Older releases of transformers stored these buffers.
  std::erase_if(left, [&](const std::string& name) {
    return taken_.contains(name) || is_skipped(name) || name.ends_with(".inv_freq") || name.ends_with(".position_ids");
  });
  if (!left.empty())
    throw FileError(folder_, text("the architecture in config.json has no place for the tensor '{}'{}", left[0],
                                  left.size() > 1 ? text(" and {} more", left.size() - 1) : ""));
}

}  // namespace onnxsmith
