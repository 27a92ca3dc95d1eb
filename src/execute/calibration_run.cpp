#include "execute/calibration_run.h"

#include "base/error.h"
#include "base/memory.h"
#include "execute/emulation.h"
#include "execute/runnable.h"

namespace onnxsmith {

std::string CalibrationRun::watch(const std::function<std::string(const Run&, const Progress&)>& work) const {
  const std::string version = runtime.version();
  const auto run = [&](Watch watch) {
    watch.discards_outputs = true;
    std::vector<Feeds> feeds;
    for (const Sample& sample : samples) feeds.push_back(with_input_types(sample.feeds, rewriter.model()));
    run_in_segments(runtime, rewriter.model(), feeds, segment_budget(limit), watch);
  };
  const auto in_child = [&](const Progress& report) {
    // It costs an eighth more time, and over a few samples the holes do not add up to much.
    constexpr size_t few_samples = 64;
    if (samples.size() > few_samples) map_large_blocks();
    expand_for_cpu(rewriter);
    try {
      return work(run, report);
    } catch (const RunError& error) {
      refuse("the model does not run on the calibration data: {}", error.cause());
    }
  };
  const Ending ending = run_in_sandbox(in_child, limit, progress);
  if (ending.cause.is_out_of_memory()) refuse("calibration failed: {}; --method search needs none", ending.cause.text);
  if (!ending.answer)
    refuse("the model crashes ONNX Runtime {} on the calibration data ({})", version, ending.cause.text);
  return *ending.answer;
}

}  // namespace onnxsmith
