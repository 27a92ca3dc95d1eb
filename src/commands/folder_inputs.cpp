#include "commands/folder_inputs.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "execute/editable_model.h"
#include "execute/loading.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

Path data_for(const std::string& component, const Path& data, const ModelFolder& folder) {
  // A picture or a sound among others has a component's name by chance.
  const auto is_one_of_many = [&](const Path& file) {
    return std::ranges::contains(std::array{".png", ".jpg", ".wav"}, file.extension()) &&
           std::ranges::any_of(fs::directory_iterator(data), [&](const Path& other) {
             return other.extension() == file.extension() && !folder.find(other.stem().string());
           });
  };
  for (const char* ending : {"", ".npz", ".npy", ".txt", ".jsonl", ".csv", ".png", ".jpg", ".wav"}) {
    if (const Path path = data / (component + ending); fs::exists(path) && !is_one_of_many(path)) return path;
  }
  return {};
}

InputProfile profile_of(const Job& job) {
  Runtime runtime(job.runtime);
  EditableModel model(job.input, [&](Model& each) { pin_sizes(each, job.pins); });
  return profile_simplified(model.model(), model.inference(), runtime);
}

void give(Job& job, const Path& data, RawSets sets) {
  job.inputs.data = data;
  job.inputs.built = std::move(sets);
}

FolderInputs deal_raw_data(const ModelFolder& folder, const Job& whole, std::vector<Job>& jobs,
                           DiffusionExamples& examples) {
  const Path& data = whole.inputs.data;
  const bool is_diffusion = fs::exists(folder.root / "model_index.json");
  std::vector<InputProfile> profiles;
  for (const auto& [component, job] : std::views::zip(folder.components, jobs))
    profiles.push_back(!is_diffusion || component.name.starts_with("text_encoder") ? profile_of(job) : InputProfile{});
  FolderInputs dealt{EncoderDecoder::find(folder, profiles)};
  Words unfit;
  for (size_t place = 0; place < jobs.size(); ++place) {
    if (profiles[place].inputs.empty() || (dealt.pipeline && place != dealt.pipeline->encoder())) continue;
    const std::string& name = folder.components[place].name;
    Job fed = jobs[place];
    fed.inputs.data = data;
    const RawSets made = prepare_raw_data(fed.inputs.raw(), profiles[place]);
    if (made.sets.empty()) {
      unfit.push_back(made.unfit);
      dealt.warnings.push_back(text("{}: it is neither calibrated nor measured on the data: {}", name, made.unfit));
      continue;
    }
    give(jobs[place], data, made);
    examples.prefer(name, made.sets[0]);
    if (!dealt.pipeline) continue;
    for (auto& [decoder, sets] : dealt.pipeline->feed(made, fed)) give(jobs[decoder], data, std::move(sets));
  }
  if (std::ranges::all_of(jobs, [](const Job& job) { return job.inputs.data.empty(); }))
    throw InputError(unfit.empty() ? text("{}: no model in the folder takes it", data.string()) : unfit[0]);
  return dealt;
}

}  // namespace

FolderInputs deal_data(const ModelFolder& folder, const Job& whole, std::vector<Job>& jobs,
                       DiffusionExamples& examples) {
  const Path& data = whole.inputs.data;
  if (data.empty()) return {};
  const bool are_tensors = holds_tensors(data);
  bool has_entries = false;
  for (auto&& [component, job] : std::views::zip(folder.components, jobs)) {
    job.inputs.data = fs::is_directory(data) ? data_for(component.name, data, folder) : Path();
    has_entries = has_entries || !job.inputs.data.empty();
    if (!job.inputs.data.empty() && holds_tensors(job.inputs.data)) read_data_sets(job.inputs.data);
  }
  if (!has_entries && jobs.size() == 1) jobs[0].inputs.data = data;
  if (has_entries || jobs.size() == 1) return {};
  if (!are_tensors) return deal_raw_data(folder, whole, jobs, examples);
  throw FileError(
      data,
      text("for a folder, --data is texts, sounds or pictures, or a folder with a NAME.npz or NAME/ for some of {}",
           join(folder.names(), ", ")));
}

}  // namespace onnxsmith
