#pragma once

#include "base/file.h"
#include "tensor/tensor.h"

namespace onnxsmith {

/// A pixel from 0 to 255 becomes (pixel - mean) / deviation. Each has one number, or one for each channel, or none.
struct Normalization {
  std::vector<double> mean;
  std::vector<double> deviation;
};

/// A PNG or JPEG file, which is read once it is known what input it is for.
struct Picture {
  Path file;
  Normalization normalization;

  /// For an input of 1 or 3 channels, first or last. The picture is stretched to the sizes that are not -1, and
  /// repeated for a batch. Without a normalization, floats go from 0 to 1.
  Tensor for_input(ElementType type, Ints dims) const;
};

bool names_picture(const Path& path);

}  // namespace onnxsmith
