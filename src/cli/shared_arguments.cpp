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
  both[0].help = "The sizes of a synthetic input. Repeatable";
  both[1].help = "A named size of the synthetic inputs, such as batch=1. Repeatable";
  return both;
}

std::vector<Argument> RunFlags::arguments(const std::vector<std::string>& only) {
  std::vector<Argument> all{
      {"--data", &data, "PATH",
       "Real inputs: .npz, .npy, PNG, JPEG, test_data_set_N, a folder of those, or a .txt that lists files. Else made "
       "up"},
      {"--mean", &mean, "R,G,B", "For pictures: what to subtract from pixels of 0 to 255"},
      {"--std", &deviation, "R,G,B", "And what to divide by. If all are below 1, both are for pixels of 0 to 1"},
      {"--tolerance", &tolerance, "X", "The relative error allowed. By default it follows the precision"},
      {"--memory-limit", &memory, "SIZE", "The memory for running a model, such as 2G (default: half of what is free)"},
      {"--runtime", &runtime, "PATH",
       "Use this libonnxruntime.so, or the one in this folder, instead of the bundled one"}};
  std::erase_if(all, [&](const Argument& each) { return !only.empty() && !std::ranges::contains(only, each.names); });
  return all;
}

void check_choice(std::string_view flag, const std::string& typed, const std::vector<std::string>& known) {
  if (!typed.empty() && !std::ranges::contains(known, typed))
    refuse("{} {}: choose from {}", flag, typed, join(known, ", "));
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

Normalization RunFlags::pixels() const {
  const auto numbers_in = [&](std::string_view flag, const std::string& typed) {
    std::vector<double> numbers;
    for (const std::string& word : split(typed, ", []")) {
      if (!word.empty()) numbers.push_back(parse_real(word).value_or(NAN));
    }
    if (!typed.empty() && data.empty()) refuse("{} is for the pictures of --data", flag);
    if (!std::ranges::all_of(numbers, [&](double x) { return std::isfinite(x) && (x > 0 || flag == "--mean"); }))
      refuse("{} {}: write it like 58.4,57.1,57.4", flag, typed);
    return numbers;
  };
  Normalization pixels{numbers_in("--mean", mean), numbers_in("--std", deviation)};
  if (pixels.deviation.empty() || std::ranges::max(pixels.deviation) >= 1) return pixels;
  for (auto* numbers : {&pixels.mean, &pixels.deviation}) {
    for (double& number : *numbers) number *= UINT8_MAX;
  }
  return pixels;
}

bool Argument::is_given() const {
  return std::visit([](const auto* value) { return *value != std::remove_cvref_t<decltype(*value)>{}; }, destination);
}

std::optional<double> RunFlags::checked_tolerance() const {
  if (tolerance && (!std::isfinite(*tolerance) || *tolerance < 0))
    refuse("--tolerance {}: give a number from 0 up, such as 0.01", *tolerance);
  return tolerance;
}

}  // namespace onnxsmith::cli
