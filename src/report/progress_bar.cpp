#include "report/progress_bar.h"

#include <chrono>
#include <condition_variable>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <memory>
#include <mutex>
#include <thread>
#include "base/system.h"
#include "base/text.h"

namespace onnxsmith {
namespace {

/// Has a thread of its own, so that it appears on time even while one long step reports nothing.
class Bar {
 public:
  void update(std::string_view stage, double done) {
    const std::scoped_lock lock(mutex_);
    stage_ = printable_line(stage);
    done_ = done;
  }

 private:
  void draw_until(const std::stop_token& stop) {
    using namespace std::chrono_literals;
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
  std::jthread painter_{[this](const std::stop_token& stop) { draw_until(stop); }};
};

}  // namespace

Progress terminal_progress() {
  if (!errors_go_to_terminal()) return no_progress;
  return [bar = std::make_shared<Bar>()](std::string_view stage, double done) { bar->update(stage, done); };
}

}  // namespace onnxsmith
