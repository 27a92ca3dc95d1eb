#pragma once

#include <unordered_map>

#include "io/gguf.h"

namespace onnxsmith {

/// The tokens of a GGUF file, spelled as in tokenizer.json.
class Vocabulary {
 public:
  enum Type : uint8_t { Normal = 1, Unknown, Control, UserDefined, Unused, Byte };
  using Merge = std::pair<int32_t, int32_t>;

  /// `has_pieces`: it is SentencePiece's, and not one of bytes.
  Vocabulary(const Gguf& gguf, bool has_pieces);
  Vocabulary(const Vocabulary&) = delete;
  Vocabulary& operator=(const Vocabulary&) = delete;

  int32_t size() const { return static_cast<int32_t>(tokens_.size()); }
  const std::string& token(int32_t id) const { return tokens_[id]; }
  Type type(int32_t id) const { return types_[id]; }
  /// The first of that spelling.
  std::optional<int32_t> find(std::string_view token) const;
  bool is_special(int32_t id) const { return types_[id] == Control || types_[id] == Unknown; }
  /// Whether texts are searched for it before they are cut into words.
  bool is_added(int32_t id) const { return is_special(id) || types_[id] == UserDefined; }

  /// Those of a vocabulary of bytes, from "left right".
  std::vector<Merge> listed_merges(const GgufArray& list) const;
  /// SentencePiece joins the neighbours that make the piece with the best score, which ranks them as BPE does.
  std::vector<Merge> merges_by_score(const std::vector<double>& scores) const;

 private:
  std::vector<std::string> tokens_;
  std::vector<Type> types_;
  std::unordered_map<std::string_view, int32_t> ids_;
};

/// SentencePiece's sign for a space.
inline constexpr const char* space_mark = "▁";

}  // namespace onnxsmith
