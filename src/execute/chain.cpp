#include "execute/chain.h"

#include <algorithm>

namespace onnxsmith {

Chain::Chain(Runtime& runtime, Program program, Runnable::Setting setting, const MemoryLimit& limit)
    : runtime_(runtime), program_(std::move(program)), setting_(std::move(setting)), limit_(limit) {
  load(0);
}

Runnable& Chain::load(size_t part) {
  if (!loaded_ && program_.build) loaded_.emplace(runtime_, program_.build(), setting_, limit_);
  if (!loaded_ || loaded_part_ != part) loaded_.emplace(runtime_, program_.files.at(part), setting_, limit_);
  loaded_part_ = part;
  has_16_bit_floats_ = has_16_bit_floats_ || loaded_->has_16_bit_floats();
  return *loaded_;
}

Runs Chain::run(std::span<const Feeds> feeds, const Steering& steer) {
  if (program_.outputs.empty()) return load(0).run(feeds, steer);
  std::vector<Feeds> known(feeds.begin(), feeds.end());
  Runs runs(feeds.size());
  for (size_t part = 0; part < program_.files.size(); ++part) {
    Runnable& runnable = load(part);
    std::vector<Feeds> own = known;
    for (Feeds& each : own) std::erase_if(each, [&](const auto& feed) { return !runnable.takes(feed.first); });
    Runs results = runnable.run(own, steer);
    for (size_t set = 0; set < runs.size(); ++set) {
      for (Output& output : results[set]) {
        if (output.tensors.size() == 1) known[set][output.name] = output.tensors[0];
        if (std::ranges::contains(program_.outputs, output.name)) runs[set].push_back(std::move(output));
      }
    }
  }
  return runs;
}

}  // namespace onnxsmith
