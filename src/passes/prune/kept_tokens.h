#pragma once

#include "analysis/token_demand.h"
#include "rewrite/builder.h"

namespace onnxsmith {

/// Finds at run time which tokens of a batch are read, and moves rows between [samples, positions, ...] and
/// [kept tokens, ...]. It judges by the selectors' numbers, so it is right for any mask.
class KeptTokens {
 public:
  static constexpr int64_t oldest_opset = 12;

  /// `sizes` holds the numbers of samples and positions.
  KeptTokens(Rewriter& rewriter, Value* sizes, const std::vector<TokenReader>& readers);

  Value* pack(Value* padded) const { return b_("GatherND", {padded, places_}); }
  /// A dropped token gets the row of the last kept one before it. The first token is always kept, so that is from the
  /// same sample.
  Value* unpack(Value* packed) const { return b_("Gather", {packed, sources_}); }
  /// For a bias [B, 1, 1, S] on unpacked keys. The runtime's AVX-512 softmax gives a masked key a denormal weight,
  /// which Intel's processors multiply very slowly. As a dropped key is a copy, it can instead vanish beside its
  /// source.
  Value* soften(Value* bias) const;

 private:
  Value* aligned(const TokenReader& reader) const;
  Value* by_token(Value* x, int64_t axis, const char* reduction) const;
  Value* weighted(const TokenReader& reader) const;
  Value* indexed(const TokenReader& reader) const;
  void add_bias(const TokenReader& reader);
  void keep(Value* tokens) { kept_ = kept_ ? b_("Or", {kept_, tokens}) : tokens; }

  Rewriter& rewriter_;
  Builder b_;
  Value* sizes_;
  Value* first_;
  /// Booleans [B, S].
  Value* kept_ = nullptr;
  /// Booleans [B, S] for the queries that see no key, and so attend to all.
  Values blind_queries_;
  /// [N, 2].
  Value* places_;
  /// [B, S].
  Value* sources_;
};

}  // namespace onnxsmith
