#include "base/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/text.h"

namespace onnxsmith {

ProcessResult run_process(const std::vector<std::string>& words, Errors errors) {
  constexpr int not_started = 127;
  const auto output = File::scratch();
  const auto kept_errors = File::scratch();
  std::vector<std::string> owned = words;
  std::vector<char*> arguments;
  for (std::string& word : owned) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) fail_with_errno(words[0], "start it");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(output->descriptor(), STDOUT_FILENO);
    if (errors == Errors::Kept) ::dup2(kept_errors->descriptor(), STDERR_FILENO);
    if (::getppid() == parent) ::execvp(arguments[0], arguments.data());
    ::_exit(not_started);
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  ProcessResult result{WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), output->read_all()};
  result.last_words = split(trim(kept_errors->read_all()), "\r\n").back();
  if (result.status == not_started && result.last_words.empty()) result.last_words = "it cannot be started";
  return result;
}

Path own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string_view own_version() { return ONNXSMITH_VERSION; }

}  // namespace onnxsmith
