#include "commands/import_components.h"

#include <algorithm>

#include "base/links.h"
#include "base/text.h"

namespace onnxsmith {
namespace {

/// A pattern is about one of the models, so it is amiss only if it names nothing in any.
void gather_warnings(FolderResult& result) {
  const auto quantized =
      std::ranges::count_if(result.components, [](const auto& each) { return each.result.quantization.has_value(); });
  for (const auto& [name, each, job] : result.components) {
    for (const Diagnostic& warning : each.warnings) {
      const auto has_it = [&](const auto& other) { return std::ranges::contains(other.result.warnings, warning); };
      if (warning.kind != Diagnostic::Kind::UnmatchedPattern ||
          std::ranges::count_if(result.components, has_it) == quantized)
        result.warnings.push_back(text("{}: {}", name, warning.text));
    }
  }
}

}  // namespace

int64_t import_opset(const Target& target) {
  // The one that onnxruntime-genai's builder writes.
  constexpr int64_t preferred = 21;
  return std::min(preferred, target.newest_opset());
}

Checkpoint checkpoint_in(const Path& folder) {
  Checkpoint checkpoint(folder);
  for (const Path& shard : checkpoint.files()) refuse_outside_links(shard, folder);
  return checkpoint;
}

void tie_head(Checkpoint& checkpoint, const std::string& table, const std::string& head,
              std::vector<std::string>& warnings) {
  if (!checkpoint.has(table) && checkpoint.has(head)) checkpoint.set(table, checkpoint.stored(head));
  if (checkpoint.has(head) && checkpoint.stored(head) != checkpoint.stored(table)) {
    warnings.emplace_back(
        "tie_word_embeddings is true, but the stored LM head differs from the embedding table, and is used as it is");
  } else {
    checkpoint.set(head, checkpoint.stored(table));
  }
}

void check_tensors(const Checkpoint& checkpoint, const std::vector<Component>& components) {
  for (const Component& component : components) component.source.build();
  checkpoint.refuse_leftovers();
}

void compile_components(const std::vector<Component>& components, const std::function<Goal(const Component&)>& goal_of,
                        const Checkpoint& checkpoint, const Path& staged, FolderResult& result) {
  for (const Component& component : components) {
    const Goal own = goal_of(component);
    OptimizeResult& done =
        result.components.emplace_back(component.name, optimize(own, {component.name, component.source}), own.job)
            .result;
    done.relocate(staged, result.output);
    result.failure = done.failure;
    if (!result.failure.empty()) break;
  }
  gather_warnings(result);
  result.assessment = sum_up(result);
  if (components.empty()) return;
  result.assessment.speed = result.components.back().result.assessment.speed;
  for (const Path& shard : checkpoint.files()) result.assessment.bytes_before += std::filesystem::file_size(shard);
}

}  // namespace onnxsmith
