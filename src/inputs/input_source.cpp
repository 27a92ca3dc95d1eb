#include "inputs/input_source.h"

#include <algorithm>

namespace onnxsmith {

const InputSpec* mask_input(const InputProfile& profile) {
  const auto is_mask = [](const InputSpec& input) {
    return input.facts.rank() == 2 && (input.role == InputSpec::Role::Mask || input.name == "attention_mask");
  };
  const auto found = std::ranges::find_if(profile.inputs, is_mask);
  return found == profile.inputs.end() ? nullptr : &*found;
}

Sample resized(const Sample& sample, InputProfile profile, int set) {
  for (InputSpec& input : profile.inputs) input.examples.clear();
  for (const auto& [name, tensor] : sample.feeds) add_examples(profile, {{name, {tensor}}});
  return make_sample(profile, {set, 1});
}

void cover_size_sets(InputSource& inputs, const SizeSets& sets) {
  if (!sets.empty()) inputs.profile.size_sets = sets;
  inputs.synthetic_sets = std::max(inputs.synthetic_sets, static_cast<int>(sets.size()));
  if (inputs.given.empty() || sets.empty()) return;
  for (int set = 0; set < std::ssize(sets); ++set) {
    const Sample sample = resized(inputs.given[0], inputs.profile, set);
    const auto has_its_sizes = [&](const Sample& given) {
      return std::ranges::all_of(sample.feeds, [&](const auto& feed) {
        return !given.feeds.contains(feed.first) || given.feeds.at(feed.first).dims() == feed.second.dims();
      });
    };
    if (std::ranges::none_of(inputs.given, has_its_sizes)) inputs.given.push_back(sample);
  }
}

}  // namespace onnxsmith
