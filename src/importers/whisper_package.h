#pragma once

#include "importers/whisper.h"

namespace onnxsmith {

inline constexpr const char* whisper_encoder_file = "encoder.onnx";
inline constexpr const char* whisper_decoder_file = "decoder.onnx";

/// The files of a Whisper package besides its models, read from a checkpoint's folder.
class WhisperFiles {
 public:
  /// Refuses a feature extractor that computes something else than onnxruntime-genai's.
  WhisperFiles(Path folder, Settings& config, const WhisperConfig& whisper, std::string provider, Json runtime_config,
               std::vector<std::string>& warnings);

  /// Writes genai_config.json and the processor's configuration, and copies the tokenizer. Returns the count of files.
  size_t write(const WhisperConfig& whisper, const Path& destination) const;

 private:
  Path folder_;
  std::string provider_;
  Json runtime_config_;
  Json tokens_;
  Json search_;
};

}  // namespace onnxsmith
