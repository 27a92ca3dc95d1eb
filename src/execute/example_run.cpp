#include "execute/example_run.h"

#include "base/packer.h"
#include "execute/runnable.h"
#include "execute/trials.h"

namespace onnxsmith {
namespace {

struct Parcel {
  std::string name;
  ElementType type = ElementType::Unknown;
  Ints dims;
  Bytes bytes;
};

void pack(Packer& packer, Parcel& parcel) { packer(parcel.name, parcel.type, parcel.dims, parcel.bytes); }

std::vector<Parcel> outputs_in_process(Runtime& runtime, const Path& model, const InputProfile& profile,
                                       const MemoryLimit& limit) {
  std::vector<Parcel> parcels;
  try {
    Runnable runnable(runtime, model, {}, limit);
    const Trials trials = run_trials({.profile = profile, .synthetic_sets = 1},
                                     [&](std::span<const Feeds> feeds) { return runnable.run(feeds); });
    for (const auto& [name, tensors] : trials.done.empty() ? std::vector<Output>{} : trials.done.back().outputs) {
      if (tensors.size() == 1 && is_numeric(tensors[0].type()))
        parcels.push_back({name, tensors[0].type(), tensors[0].dims(), tensors[0].bytes()});
    }
    return parcels;
  } catch (const RunError&) {
    return {};
  }
}

}  // namespace

Feeds run_once(Runtime& runtime, const Path& model, const InputProfile& profile, const MemoryLimit& limit) {
  runtime.version();
  const auto work = [&](const Progress&) {
    auto parcels = outputs_in_process(runtime, model, profile, limit);
    return Packer()(parcels).bytes();
  };
  std::vector<Parcel> parcels;
  if (const Ending ending = run_in_sandbox(work, limit, no_progress); ending.answer) Packer{*ending.answer}(parcels);
  Feeds outputs;
  for (Parcel& each : parcels) outputs[each.name] = Tensor::from_bytes(each.type, each.dims, std::move(each.bytes));
  return outputs;
}

}  // namespace onnxsmith
