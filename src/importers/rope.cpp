#include "importers/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

/// The angle is rounded to Float, as in PyTorch: at late positions that shows.
Tensor table_of(const Rope::Angles& angles, int64_t positions, double (*wave)(double)) {
  return tabulated(positions, std::ssize(angles.frequencies), [angles, wave](int64_t position, int64_t pair) {
    return static_cast<float>(wave(static_cast<float>(position) * angles.frequencies[pair])) * angles.magnitude;
  });
}

Settings scaling_of(Settings& config, const RopeHabits& habits) {
  if (habits.own_theta_key.empty() && !config.value("rope_scaling").empty()) return config.section("rope_scaling");
  Settings all = config.section("rope_parameters");
  if (habits.layer_type.empty()) return all;
  all.ignore({"full_attention", "sliding_attention"});
  for (const std::string& other : all.unread()) all.refuse_key(other, "must be in the section of a type of layer");
  return all.section(habits.layer_type);
}

class RopeReader {
 public:
  RopeReader(Settings& config, int64_t head_size, int64_t context, const RopeHabits& habits)
      : config_(config), scaling_(scaling_of(config, habits)), habits_(habits), rope_{.context = context} {
    Settings newer = config.section("rope_parameters");
    if (!habits.layer_type.empty()) newer = newer.section(habits.layer_type);
    const double usual_share = habits.share.value_or(1);
    // In transformers rope_scaling replaces rope_parameters as a whole, although one who adds it means to keep these.
    for (const auto& [key, usual] :
         {std::pair("rope_theta", habits.theta), std::pair("partial_rotary_factor", usual_share)}) {
      if (!scaling_.has(key) && !config.has(key) && newer.real(key, usual) != usual)
        newer.refuse_key(key, "rope_scaling hides it; join them in rope_parameters");
    }
    theta_ = scaling_.real(
        "rope_theta", config.real(habits.own_theta_key.empty() ? "rope_theta" : habits.own_theta_key, habits.theta));
    Settings& holder = scaling_.has("partial_rotary_factor") ? scaling_ : config;
    if (!habits.share) holder.expect("partial_rotary_factor", 1);
    config.ignore({"partial_rotary_factor", "original_max_position_embeddings"});
    const double share = holder.real("partial_rotary_factor", usual_share);
    width_ = static_cast<int64_t>(static_cast<double>(head_size) * std::min(share, 1.0));
    if (width_ < 2 || width_ % 2 != 0 || share > 1)
      holder.refuse_key(share == 1 ? "head_dim" : "partial_rotary_factor", "an even part of each head must be rotated");
  }

  Rope read() {
    const char* key = scaling_.has("rope_type") ? "rope_type" : "type";
    const std::string type = scaling_.word(key, "default");
    // transformers ignores the last two.
    scaling_.ignore({"type", "original_max_position_embeddings", "finetuned", "attn_factor"});
    rope_.angles = stretched(std::vector<float>(width_ / 2, 1));
    if (type == "longrope" || (habits_.is_phi3 && (type == "su" || type == "yarn"))) {
      long_rope();
    } else if (type == "linear") {
      blend([](size_t) { return 1.0; });
    } else if (type == "llama3") {
      llama3();
    } else if (type == "yarn") {
      yarn();
    } else if (type != "default") {
      scaling_.refuse_unimplemented(key);
    }
    if (habits_.grows_queries) read_query_growth();
    for (const std::string& other : scaling_.unread()) scaling_.refuse_unimplemented(other);
    return rope_;
  }

 private:
  Rope::Angles stretched(const std::vector<float>& factors) const {
    Rope::Angles angles;
    for (size_t i = 0; i < factors.size(); ++i) {
      const auto power = static_cast<float>(std::pow(theta_, static_cast<float>(2 * i) / static_cast<float>(width_)));
      angles.frequencies.push_back(1 / (factors[i] * power));
    }
    return angles;
  }

  double trained_length() {
    const char* key = "original_max_position_embeddings";
    // Phi's configuration has a default for the outer key, and that one wins.
    constexpr int64_t usual_for_phi = 4096;
    return static_cast<double>(
        config_.count(key, habits_.is_phi3 ? usual_for_phi : scaling_.count(key, rope_.context)));
  }

  /// `share` says for each pair how far it goes from its own frequency to that divided by the factor.
  void blend(const std::function<double(size_t)>& share) {
    const double factor = scaling_.real("factor");
    for (size_t i = 0; i < rope_.angles.frequencies.size(); ++i) {
      const double slowed = std::clamp(share(i), 0.0, 1.0);
      rope_.angles.frequencies[i] = static_cast<float>(rope_.angles.frequencies[i] * (1 - slowed + slowed / factor));
    }
  }

  void read_query_growth() {
    const char* key = "llama_4_scaling_beta";
    scaling_.ignore({"max_position_embeddings"});
    rope_.query_period = scaling_.count("original_max_position_embeddings", rope_.context);
    if (scaling_.value(key) != 0 && rope_.query_period < rope_.context) rope_.query_growth = scaling_.factor(key, 0);
  }

  void llama3() {
    const double low = scaling_.real("low_freq_factor");
    const double high = scaling_.real("high_freq_factor");
    if (high <= low) scaling_.refuse_key("high_freq_factor", "must be above low_freq_factor");
    blend([&](size_t i) { return (high - trained_length() * rope_.angles.frequencies[i] / full_turn) / (high - low); });
  }

  void yarn() {
    const auto pair_that_turns = [&](double times) {
      return static_cast<double>(width_) * std::log(trained_length() / (times * full_turn)) / (2 * std::log(theta_));
    };
    double first = pair_that_turns(scaling_.real("beta_fast", 32));
    double last = pair_that_turns(scaling_.real("beta_slow", 1));
    if (scaling_.flag("truncate", true)) {
      first = std::floor(first);
      last = std::ceil(last);
    }
    first = std::max(first, 0.0);
    last = std::min(last, static_cast<double>(width_ - 1));
    blend([&](size_t i) { return (static_cast<double>(i) - first) / (last == first ? 0.001 : last - first); });
    const double factor = scaling_.real("factor");
    const auto gain = [&](double weight) { return 1 + 0.1 * weight * std::log(std::max(factor, 1.0)); };
    const auto weight = [&](const char* key) { return scaling_.value(key) == 0 ? 0 : scaling_.real(key, 0); };
    const double above = weight("mscale");
    const double below = weight("mscale_all_dim");
    rope_.angles.magnitude = static_cast<float>(
        scaling_.real("attention_factor", above > 0 && below > 0 ? gain(above) / gain(below) : gain(1)));
    rope_.context = std::max(rope_.context, static_cast<int64_t>(std::min(factor * trained_length(), 0x1p31)));
  }

  void long_rope() {
    const double trained = trained_length();
    const double factor = scaling_.real("factor", static_cast<double>(rope_.context) / trained);
    const double magnitude =
        scaling_.real("attention_factor", factor <= 1 ? 1 : std::sqrt(1 + std::log(factor) / std::log(trained)));
    const auto angles = [&](const std::string& side) {
      Rope::Angles own = stretched(scaling_.reals(side + "_factor", width_ / 2));
      own.magnitude = static_cast<float>(scaling_.real(side + "_mscale", magnitude));
      return own;
    };
    rope_.angles = angles("short");
    rope_.long_angles = angles("long");
    rope_.short_length = static_cast<int64_t>(trained);
    if (rope_.context <= rope_.short_length) rope_.long_angles.reset();
  }

  Settings& config_;
  Settings scaling_;
  const RopeHabits& habits_;
  Rope rope_;
  double theta_ = 0;
  int64_t width_ = 0;
};

}  // namespace

Tensor Rope::Angles::cosines(int64_t positions) const {
  return table_of(*this, positions, [](double x) { return std::cos(x); });
}
Tensor Rope::Angles::sines(int64_t positions) const {
  return table_of(*this, positions, [](double x) { return std::sin(x); });
}

Tensor Rope::query_gains() const {
  return tabulated(context, 1, [growth = query_growth, period = query_period](int64_t position, int64_t) {
    const int64_t periods = position / period;
    return 1 + growth * std::log1p(static_cast<float>(periods));
  });
}

Rope read_rope(Settings& config, int64_t head_size, int64_t context, const RopeHabits& habits) {
  return RopeReader(config, head_size, context, habits).read();
}

}  // namespace onnxsmith
