#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "cli/command.h"

namespace onnxsmith::cli {

std::vector<Argument> pin_arguments(Pins& pins) {
  return {{"--shape", &pins.shapes, "NAME=1x3x224x224", "Pin an input's sizes; ? keeps an axis dynamic. Repeatable"},
          {"--dim", &pins.dims, "NAME=SIZE", "Pin a named size, such as batch=1, in all inputs. Repeatable"}};
}

std::vector<Argument> sizing_arguments(Pins& pins) {
  std::vector<Argument> both = pin_arguments(pins);
  both[0].help = "The sizes of a made-up input. Repeatable";
  both[1].help = "A named size of the made-up inputs, such as batch=1. Repeatable";
  return both;
}

std::vector<Argument> RunFlags::arguments(const std::vector<std::string>& only) {
  std::vector<Argument> all{
      {"--data", &data, "PATH",
       "Real inputs: .npz, .npy, a test_data_set_N folder or a folder of those. Made up when absent"},
      {"--tolerance", &tolerance, "X", "The relative error allowed. By default it follows the precision"},
      {"--memory-limit", &memory, "SIZE", "The memory for running a model, such as 2G (default: half of what is free)"},
      {"--runtime", &runtime, "PATH",
       "Use this libonnxruntime.so, or the one in this folder, instead of the bundled one"}};
  std::erase_if(all, [&](const Argument& each) { return !only.empty() && !std::ranges::contains(only, each.names); });
  return all;
}

Argument cache_argument(std::string& folder) {
  return {"--cache", &folder, "DIR", "The cache (default: $ONNXSMITH_CACHE, or ~/.cache/onnxsmith)"};
}

uint64_t parse_size(std::string_view flag, const std::string& size) {
  constexpr double largest = 1e18;
  const std::string_view typed = trim(size);
  double amount = 0;
  const auto [rest, error] = std::from_chars(typed.begin(), typed.end(), amount);
  std::string unit(trim(std::string_view(rest, typed.end())));
  std::ranges::transform(unit, unit.begin(), [](unsigned char letter) { return std::toupper(letter); });
  if (unit.ends_with('B')) unit.pop_back();
  const size_t power = unit.empty() ? 0 : std::string_view("BKMGT").find(unit[0]);
  if (error != std::errc{} || std::isnan(amount) || amount < 0 || power == std::string_view::npos ||
      (unit.size() > 1 && unit.substr(1) != "I"))
    refuse("{} {}: write a size such as 2G or 512MB", flag, size);
  return static_cast<uint64_t>(std::min(amount * std::pow(unit.size() > 1 ? 1024.0 : 1000.0, power), largest));
}

std::optional<uint64_t> RunFlags::memory_limit() const {
  constexpr uint64_t smallest = 256'000'000;
  if (memory.empty()) return std::nullopt;
  const uint64_t bytes = parse_size("--memory-limit", memory);
  if (bytes < smallest) refuse("--memory-limit {}: running a model takes at least 256M", memory);
  return bytes;
}

std::optional<double> RunFlags::checked_tolerance() const {
  if (tolerance && (!std::isfinite(*tolerance) || *tolerance < 0))
    refuse("--tolerance {}: give a number from 0 up, such as 0.01", *tolerance);
  return tolerance;
}

}  // namespace onnxsmith::cli
