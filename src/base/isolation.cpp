#include "base/isolation.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "base/file.h"

namespace onnxsmith {
namespace {

[[noreturn]] void be_child(int pipe, const std::function<void(const Mailbox&)>& work) noexcept {
  const rlimit no_core_dump{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core_dump);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::FILE* stream = ::fdopen(pipe, "w");
  // A Loop need not end.
  constexpr unsigned longest_silence = 1800;
  ::alarm(longest_silence);
  work([&](const std::string& message) {
    ::alarm(longest_silence);
    const size_t size = message.size();
    std::fwrite(&size, sizeof size, 1, stream);
    std::fwrite(message.data(), 1, size, stream);
    std::fflush(stream);
  });
  ::_exit(0);  // the parent owns the files that destructors would remove
}

}  // namespace

ChildEnd run_isolated(const std::function<void(const Mailbox&)>& work, const Mailbox& receive) {
  std::array<int, 2> pipe{};
  const pid_t child = ::pipe2(pipe.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
  if (child < 0) fail_with_errno("onnxsmith", "start a process");
  if (child == 0) be_child(pipe[1], work);
  ::close(pipe[1]);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(::fdopen(pipe[0], "r"), std::fclose);
  for (size_t size = 0; std::fread(&size, sizeof size, 1, stream.get()) == 1;) {
    std::string message(size, '\0');
    if (std::fread(message.data(), 1, size, stream.get()) == size) receive(message);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return {signal == SIGKILL, signal == SIGALRM ? "stopped after half an hour in one step" : ::strsignal(signal)};
}

}  // namespace onnxsmith
