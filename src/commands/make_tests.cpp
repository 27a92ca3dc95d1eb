#include <algorithm>
#include <cctype>
#include <ranges>

#include "base/error.h"
#include "base/links.h"
#include "base/paths.h"
#include "commands/surgery.h"
#include "execute/editable_model.h"
#include "execute/loading.h"
#include "io/model_writer.h"
#include "ir/names.h"
#include "passes/surgery/blocks.h"
#include "publish/staged_folder.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

std::string case_prefix(const std::string& chosen, const BlockSelector& selector) {
  if (chosen.contains('/') || chosen.starts_with('.')) refuse("--name {}: give a plain file name", chosen);
  if (!chosen.empty()) return chosen;
  std::string name;
  for (const unsigned char letter : selector.word) {
    if (std::isalnum(letter) != 0 || letter > 0x7f) {
      name += static_cast<char>(letter);
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name.empty() ? "block" : name;
}

/// A model in ONNX's layout of test cases has its data beside it.
std::vector<Path> test_data_beside(const Path& model) {
  const Path folder = model.has_parent_path() ? model.parent_path() : ".";
  std::vector<Path> sets;
  for (Path set; fs::is_directory(set = folder / text("test_data_set_{}", sets.size())); sets.push_back(set))
    refuse_outside_links(set, folder);
  return sets;
}

BlockSelector selector_of(const Request& request) {
  // In the order of BlockSelector::By.
  const std::array words{request.word("function"), request.word("module"), request.word("scope")};
  if (std::ranges::count(words, "") != 2) refuse("choose the blocks with one of --function, --module and --scope");
  const auto* word = std::ranges::find_if_not(words, &std::string::empty);
  return {static_cast<BlockSelector::By>(word - words.begin()), *word};
}

Origins origins_of(Block& block) {
  assign_names(block.unit);
  Origins origins;
  const Graph& graph = *block.unit.graph;
  for (const auto& [input, value] : std::views::zip(graph.inputs(), block.inputs))
    origins.inputs.push_back({input->name, value});
  for (const auto& [port, value] : std::views::zip(graph.ports, block.outputs))
    origins.outputs.push_back({port.name, value});
  return origins;
}

/// The sizes on which all data sets agree are fixed.
Declaration declaration_of(const std::vector<Trial>& trials, const std::function<Tensor(const Trial&)>& tensor_of) {
  const Tensor first = tensor_of(trials[0]);
  DeclaredType type = declare_tensor(first.type(), Dims(first.dims().begin(), first.dims().end()));
  for (const Trial& trial : trials) {
    const Ints dims = tensor_of(trial).dims();
    if (dims.size() != first.dims().size()) type.shape.reset();
    for (size_t axis = 0; type.shape && axis < dims.size(); ++axis) {
      if (dims[axis] != first.dims()[axis]) (*type.shape)[axis].size.reset();
    }
  }
  return {type};
}

void declare_unit(Graph& graph, const std::vector<Trial>& trials) {
  for (Value* input : graph.inputs())
    input->declaration = declaration_of(trials, [&](const Trial& trial) { return trial.sample.feeds.at(input->name); });
  for (size_t i = 0; i < graph.ports.size(); ++i)
    graph.ports[i].declaration =
        declaration_of(trials, [&](const Trial& trial) { return trial.outputs[i].tensors[0]; });
}

/// A difference outweighs a case that is unchecked, and that a case that is right.
void merge(Verification& all, Verification one, const std::string& name, bool is_first) {
  one.whole = one.verdict();
  if (!one.whole.is_same()) one.whole.reason = text("{}: {}", name, one.whole.reason);
  if (is_first || one.whole.status() > all.whole.status()) {
    all = std::move(one);
  } else {
    all.outputs.append_range(one.outputs);
    all.tolerance = std::max(all.tolerance, one.tolerance);
  }
}

}  // namespace

SurgeryResult make_tests(const Request& request) {
  Job job = job_of(request);
  const BlockSelector selector = selector_of(request);
  const std::string prefix = case_prefix(request.word("name"), selector);
  if (fs::exists(job.output) && !fs::is_directory(job.output)) throw FileError(job.output, "is a file; name a folder");
  EditableModel whole(job.input);
  if (const std::string reason = why_not_rewritable(whole.model()); !reason.empty()) throw FileError(job.input, reason);
  std::vector<Block> blocks = about_file(job.input, [&] { return find_blocks(whole.rewriter(), selector); });
  blocks.resize(std::min(std::ssize(blocks), request.integer("max_outputs").value_or(INT64_MAX)));
  const auto name_of = [&](size_t number) { return text("{}_{}", prefix, number); };
  const auto files_of_case = [&](size_t number) {
    return [model = name_of(number) + ".onnx"](const std::string& name) {
      return name.starts_with(model) || name.starts_with("test_data_set_");
    };
  };
  for (size_t i = 0; i < blocks.size(); ++i)
    check_folder_destination(job.output / name_of(i), job, files_of(job, whole.file().data_files), files_of_case(i));

  SurgeryResult result{job.output};
  Runtime runtime(job.runtime);
  if (job.inputs.data.empty() && job.pins.empty() && !fs::exists(samples_beside(job.input)))
    job.inputs.samples = test_data_beside(job.input);
  CapturePlan plan{.inputs = result.uses(inputs_for(job, runtime)), .memory = job.memory, .progress = job.progress};
  plan.inputs.synthetic_sets = 1;
  std::vector<Origins> origins;
  for (Block& block : blocks) plan.wanted.append_range(origins.emplace_back(origins_of(block)).values());
  const Captures captures = capture_values(runtime, whole.rewriter(), plan);
  if (captures.runs.empty()) throw FileError(job.input, "its values cannot be captured: " + captures.failure.text);

  Staging staging(real_folder(job.output) / prefix);
  for (auto&& [block, origin] : std::views::zip(blocks, origins)) {
    std::vector<Trial> trials = origin.trials(captures);
    std::erase_if(trials, [&](const Trial& trial) { return trial.outputs.size() < block.outputs.size(); });
    if (trials.empty()) {
      result.warnings.push_back(
          text("'{}' is left out: no input set reaches it, or it takes or gives more than tensors", block.place));
      continue;
    }
    const std::string name = name_of(result.models.size());
    const Path file = Path(name) / (name + ".onnx");
    block.unit.graph->name = name;
    declare_unit(*block.unit.graph, trials);
    const bool has_data_file = write_into_folder(block.unit, staging.path(file), {});
    write_trials(trials, origin, staging.path(name));
    result.models.emplace_back(describe_written(block.unit, job.output / file, has_data_file)).place = block.place;
    Job check = job;
    check.tolerance = job.tolerance.value_or(tolerance_for(whole.model()));
    merge(result.verification,
          job.verify
              ? replay(runtime, block.unit, staging.path(file), staging.path(".scratch"), std::move(trials), check)
              : Verification::skipped(),
          name, result.models.size() == 1);
    if (result.verification.verdict().differs()) break;
  }
  if (result.models.empty())
    throw FileError(job.input, "no input set reaches any of those blocks; give one with --data");
  result.failure = verification_failure(result.verification, job);
  for (size_t i = 0; result.failure.empty() && i < result.models.size(); ++i) {
    StagedFolder place(real_folder(job.output / name_of(i)), {"make-tests", publishing_of(job), files_of_case(i)});
    fs::rename(staging.path(name_of(i)), place.path());
    result.warnings.append_range(place.publish());
  }
  if (const Path next = job.output / name_of(result.models.size()); fs::exists(next))
    result.warnings.push_back(text("{} and any after it are from an earlier run", next.string()));
  return result;
}

}  // namespace onnxsmith
