#include "base/crash.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <string_view>
#include <utility>

#include "base/staging.h"

namespace onnxsmith {
namespace {

constexpr auto crashes = std::to_array<std::pair<int, std::string_view>>({{SIGSEGV, "an invalid memory access\n"},
                                                                          {SIGBUS, "a bus error\n"},
                                                                          {SIGFPE, "a division by zero\n"},
                                                                          {SIGILL, "an illegal instruction\n"},
                                                                          {SIGABRT, "an abort\n"}});

pid_t reporter = 0;
int exit_status = 0;
std::string last_answer;

extern "C" void report_and_exit(int signal) {
  if (::getpid() != reporter) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  const auto print = [](int stream, std::string_view words) { return ::write(stream, words.data(), words.size()); };
  remove_staging_in_signal_handler();
  print(STDERR_FILENO, "error: internal fault, please report it: onnxsmith crashed with ");
  for (const auto& [number, name] : crashes) {
    if (number == signal) print(STDERR_FILENO, name);
  }
  print(STDOUT_FILENO, last_answer);
  ::_exit(exit_status);
}

}  // namespace

void report_crashes(int status, std::string answer) {
  reporter = ::getpid();
  exit_status = status;
  last_answer = std::move(answer);
  // The stack itself may be what overflowed.
  static std::array<std::byte, 1U << 17U> spare_stack;
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  ::sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = report_and_exit;
  action.sa_flags = SA_ONSTACK;
  for (const auto& [number, name] : crashes) ::sigaction(number, &action, nullptr);
}

}  // namespace onnxsmith
