#pragma once

#include "execute/sandbox.h"
#include "execute/segment_runner.h"
#include "io/model_reader.h"
#include "rewrite/rewriter.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// The share of a memory limit that one segment may take.
uint64_t segment_budget(const MemoryLimit& limit);

/// For a sandbox that is about to run models.
void trade_memory_for_speed(const MemoryLimit& limit);

/// Converts numbers to the types of their inputs.
Feeds with_input_types(Feeds feeds, const Model& model);

/// A model file, ready to run within a memory limit. ONNX Runtime loads the file itself where it can; a model that
/// is too large, or has to be emulated, runs in segments.
class Runnable {
 public:
  struct Setting {
    Session::Level level = Session::Level::Unoptimized;
    /// Round 16-bit values as a GPU does.
    bool rounds_to_16_bits = false;
    /// A GPU provider to run the file on as it is.
    std::string provider;
    /// Give fp32 weights the digits of fp16, which is the least that any conversion does.
    bool rounds_weights = false;
    /// Changes the model last of all, and says what to watch in it.
    std::function<Watch(Rewriter&)> instrument;
    /// Its selections are to be steered, if it has any.
    bool is_steered = false;
    bool is_timed = false;
  };

  /// Throws a RunError for a model that the runtime refuses.
  Runnable(Runtime& runtime, const Path& path, Setting setting, const MemoryLimit& limit);
  /// Without a file, it always runs in segments.
  Runnable(Runtime& runtime, Model model, Setting setting, const MemoryLimit& limit, Path path = {});

  Runs run(std::span<const Feeds> feeds, const Steering& steer = {});

  bool takes(const std::string& input) const;
  /// Over all runs so far. Empty unless it runs as a whole, as it would for a user.
  std::optional<double> seconds() const { return session_.transform(&Session::seconds); }
  Fallbacks fallbacks() { return session_ ? session_->fallbacks() : Fallbacks{}; }
  bool has_16_bit_floats() const { return has_16_bit_floats_; }

 private:
  void prepare_segments(Inference& inference, bool rounds);

  Runtime& runtime_;
  Path path_;
  Setting setting_;
  uint64_t budget_;
  Model model_;
  std::optional<Session> session_;
  Watch watch_;
  bool has_16_bit_floats_ = false;
  bool has_draws_ = false;
  bool has_run_ = false;
};

}  // namespace onnxsmith
