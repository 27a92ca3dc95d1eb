#pragma once

// Texts, sounds and pictures. The Python package reads them, with the libraries that a model's clients use.

#include "inputs/input_profile.h"
#include "io/data_sets.h"

namespace onnxsmith {

/// Of pixel values from 0 to 255: one number, one for each channel, or none.
struct Normalization {
  std::vector<double> mean;
  std::vector<double> deviation;
};

/// What some inputs were made from.
struct Provenance {
  /// "texts", "pairs", "chats", "sounds" or "pictures"; empty for tensors.
  std::string kind;
  /// How many there are, if only some were taken.
  int64_t total = 0;
  bool is_built_in = false;
  /// The model's settings say that it has no head for a task.
  bool is_for_embedding = false;
  std::vector<Path> processor;
  /// The start of the first text, which shows what was taken from the file.
  std::string example;
  std::vector<std::string> warnings;

  bool is_text() const { return kind == "texts" || kind == "pairs" || kind == "chats"; }
};

struct RawRequest {
  /// Empty for the built-in texts.
  Path data;
  /// The folders of the tokenizer's and the processor's files.
  std::vector<Path> processor;
  Normalization pixels;
  /// Take all of a large collection, and each text at its whole length.
  bool takes_all = false;
  bool may_pad = true;
  /// For sizes that the model leaves open.
  SizeSet sizes;
};

struct RawSets {
  std::vector<DataSet> sets;
  Provenance provenance;
  /// Without sets: why this model does not take the data.
  std::string unfit;
};

/// Refuses files that cannot be read.
RawSets prepare_raw_data(const RawRequest& request, const InputProfile& profile);

/// Where a model's tokenizer and processor are, if it has any. The model may be a checkpoint's folder.
std::vector<Path> processor_beside(const Path& model);
/// The folder that --processor means, downloaded if it is a name on the hub.
Path find_processor(const Path& named);
/// The files in those folders that may be read, by name.
std::map<std::string, Path> processor_files(const std::vector<Path>& processor);
bool has_tokenizer(const std::vector<Path>& processor);

/// The tokens of some openings and requests, for a language model to go on from.
std::vector<Ints> built_in_prompts(const std::vector<Path>& processor);

/// The words that each row of tokens spells. `by_frame`: there is a letter or a blank for each frame of a sound.
std::vector<std::vector<std::string>> words_in(const std::vector<Ints>& rows, const std::vector<Path>& processor,
                                               bool by_frame);

}  // namespace onnxsmith
