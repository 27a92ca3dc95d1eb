#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace onnxsmith {

uint64_t hash_bytes(std::span<const std::byte> bytes, uint64_t seed = 0);

inline uint64_t hash_text(std::string_view characters, uint64_t seed = 0) {
  return hash_bytes(std::as_bytes(std::span(characters)), seed);
}

constexpr uint64_t hash_mix(uint64_t seed, uint64_t value) {
  const uint64_t mixed = (seed ^ value) * 0x9e3779b97f4a7c15ULL + seed;
  return mixed ^ (mixed >> 29U);
}

}  // namespace onnxsmith
