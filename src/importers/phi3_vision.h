#pragma once

#include "importers/decoder.h"

namespace onnxsmith {

/// The image side of Phi-3-vision and Phi-3.5-vision: a CLIP encoder, whose sizes follow from its tensors.
struct VisionConfig {
  int64_t width = 0;
  int64_t inner_width = 0;
  int64_t heads = 0;
  /// Those that run; the features come from before the last.
  int64_t layers = 0;
  int64_t patch = 0;
  /// The patches along one side of a crop.
  int64_t grid = 0;

  int64_t crop() const { return patch * grid; }
  int64_t tokens_per_crop() const { return grid * grid / 4; }
};

/// Also gives the token table its usual name, where only the image side's name for it was stored.
VisionConfig read_vision_config(Settings& config, Checkpoint& checkpoint);

/// pixel_values [images, crops, 3, side, side] and image_sizes [images, 2] to image_features [tokens, width].
Model build_vision(Checkpoint& checkpoint, const VisionConfig& vision, int64_t text_width, int64_t opset);
std::vector<DataSet> vision_samples(const VisionConfig& vision);

/// input_ids and image_features to inputs_embeds. The negative ids take the features in their order.
Model build_embedding(Checkpoint& checkpoint, const DecoderConfig& config, int64_t opset);
std::vector<DataSet> embedding_samples(const DecoderConfig& config);

}  // namespace onnxsmith
