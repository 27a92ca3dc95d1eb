#pragma once

#include "assess/assess.h"
#include "commands/model_folder.h"
#include "request/job.h"

namespace onnxsmith {

/// An encoder and its decoders as optimum lays them out, such as Whisper's. They decode greedily.
class EncoderDecoder {
 public:
  /// Empty unless the folder holds exactly such a model. `profiles` are in the order of its components.
  static std::optional<EncoderDecoder> find(const ModelFolder& folder, const std::vector<InputProfile>& profiles);

  size_t encoder() const { return encoder_; }
  /// What the original gives each decoder on the encoder's inputs, by the component's place.
  std::map<size_t, RawSets> feed(const RawSets& inputs, const Job& job);
  /// Of the models in `result`, on the same inputs. Without the sizes.
  Assessment assess(const Path& result, Runtime& runtime, const Venue& venue, bool was_calibrated) const;

 private:
  class Loaded;

  Path root_;
  std::vector<Path> files_;
  std::vector<InputProfile> profiles_;
  size_t encoder_ = 0;
  /// For the first token, and for those after it.
  size_t first_ = 0;
  size_t later_ = 0;
  InputSource inputs_;
};

}  // namespace onnxsmith
