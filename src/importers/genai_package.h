#pragma once

#include "importers/phi3_vision.h"

namespace onnxsmith {

/// What onnxruntime-genai has to be told about the models in a folder.
struct GenaiPackage {
  DecoderConfig decoder;
  DecoderInterface interface;
  std::optional<VisionConfig> vision;
  std::string decoder_file;
  /// "cpu", "cuda" or "dml".
  std::string provider;
  bool captures_graph = false;
  bool shares_cache_buffer = false;
  /// The user's own entries for genai_config.json.
  Json runtime_config = Json::object();
};

inline constexpr const char* vision_file = "phi-3.5-v-instruct-vision.onnx";
inline constexpr const char* embedding_file = "phi-3.5-v-instruct-embedding.onnx";
inline constexpr const char* vision_text_file = "phi-3.5-v-instruct-text.onnx";

/// Returns the count of files.
size_t copy_tokenizer(const std::function<Path(const std::string&)>& source_of, const Path& destination);

/// Whether a package may have a file of this name.
bool is_package_file(const std::string& name);

/// The files of a package besides its models, read from a checkpoint's folder.
class PackageFiles {
 public:
  /// The files of an `adapter` win, since fine-tuning may add tokens and a chat template. Refuses settings that make no
  /// sense.
  PackageFiles(Path folder, Path adapter, Settings& config, const GenaiPackage& package,
               std::vector<std::string>& warnings);

  int64_t pad_token() const { return tokens_["pad_token_id"]; }

  /// Writes genai_config.json and the processor's configuration, and copies the tokenizer. Returns the count of files.
  size_t write(const GenaiPackage& package, const Path& destination) const;

 private:
  Path source_of(const std::string& name) const;
  std::map<std::string, int64_t> added_tokens() const;
  /// `are_configured`: generation_config.json names some, so the chat template is not searched.
  Ints ends_of_turns(const Family& family, bool are_configured) const;
  void read_processor(std::vector<std::string>& warnings);

  Path folder_;
  Path adapter_;
  Json tokens_;
  Json search_;
  std::string chat_template_;
  int64_t crops_ = 0;
};

}  // namespace onnxsmith
