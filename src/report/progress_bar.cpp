#include "report/progress_bar.h"

#include <chrono>
#include <condition_variable>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "base/system.h"
#include "base/text.h"

namespace onnxsmith {
namespace {

using namespace std::chrono_literals;

/// Has a thread of its own, so that it appears on time even while one long step reports nothing.
class Reporter {
 public:
  void update(std::string_view stage, double done) {
    const std::scoped_lock lock(mutex_);
    stage_ = printable_line(stage);
    done_ = done;
  }

 private:
  /// For a log: a line for a new step at most every few seconds, and a rarer one while a step goes on.
  void print_until(const std::stop_token& stop) {
    constexpr auto pause = 5s;
    constexpr int most_quiet_pauses = 6;
    std::condition_variable_any sleeper;
    std::unique_lock lock(mutex_);
    std::string printed;
    for (int pauses = 1; !sleeper.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); }); ++pauses) {
      if (std::exchange(printed, stage_) != stage_ || pauses % most_quiet_pauses == 0)
        std::cerr << text("progress: {} ({} s)\n", stage_, (pauses * pause).count());
    }
  }

  void draw_until(const std::stop_token& stop) {
    namespace option = indicators::option;
    indicators::ProgressBar bar(option::BarWidth{30}, option::ShowPercentage{true}, option::Stream{std::cerr});
    std::condition_variable_any sleeper;
    std::unique_lock lock(mutex_);
    bool is_drawn = false;
    while (!sleeper.wait_for(lock, stop, is_drawn ? 100ms : 500ms, [&] { return stop.stop_requested(); })) {
      bar.set_option(option::PostfixText{stage_});
      bar.set_progress(static_cast<size_t>(std::min(done_ * 100, 99.0)));  // at 100 it would end its line
      is_drawn = true;
    }
    if (is_drawn) std::cerr << "\r\033[K" << std::flush;
  }

  std::mutex mutex_;
  std::string stage_ = "reading";
  double done_ = 0;
  std::jthread painter_{
      [this](const std::stop_token& stop) { errors_go_to_terminal() ? draw_until(stop) : print_until(stop); }};
};

}  // namespace

Progress terminal_progress() {
  return [shown = std::make_shared<Reporter>()](std::string_view stage, double done) { shown->update(stage, done); };
}

}  // namespace onnxsmith
