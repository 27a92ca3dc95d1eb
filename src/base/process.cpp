#include "base/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <utility>

#include "base/text.h"

namespace onnxsmith {
namespace {

constexpr int not_started = 127;

/// With these descriptors as its standard streams.
pid_t start(std::vector<std::string> words, int input, int output, int errors) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) fail_with_errno(words[0], "start it");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::dup2(input, STDIN_FILENO);
    ::dup2(output, STDOUT_FILENO);
    ::dup2(errors, STDERR_FILENO);
    if (::getppid() == parent) ::execvp(arguments[0], arguments.data());
    ::_exit(not_started);
  }
  return child;
}

int wait_for(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

ProcessResult end_of(pid_t child, const File& errors) {
  ProcessResult result{wait_for(child)};
  result.last_words = split(trim(errors.read_all()), "\r\n").back();
  if (result.status == not_started && result.last_words.empty()) result.last_words = "it cannot be started";
  return result;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& words, Errors errors) {
  const File nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null");
  const auto output = File::scratch();
  const auto kept_errors = File::scratch();
  const int error_stream = errors == Errors::Kept ? kept_errors->descriptor() : STDERR_FILENO;
  ProcessResult result = end_of(start(words, nothing.descriptor(), output->descriptor(), error_stream), *kept_errors);
  result.output = output->read_all();
  return result;
}

Coprocess::Coprocess(const std::vector<std::string>& words) {
  // Unlike a pipe, a socket can be written without a SIGPIPE when the program has ended.
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_with_errno(words[0], "start it");
  socket_ = std::make_unique<File>(ends[0], words[0]);
  const File theirs(ends[1], words[0]);
  child_ = start(words, theirs.descriptor(), theirs.descriptor(), errors_->descriptor());
}

Coprocess::~Coprocess() {
  if (child_ == 0) return;
  ::kill(child_, SIGTERM);
  socket_.reset();
  wait_for(child_);
}

ProcessResult Coprocess::ask(const std::string& line) {
  if (child_ == 0) throw std::logic_error("a program that has ended was asked");
  const std::string whole = line + '\n';
  for (std::string_view left = whole; !left.empty();) {
    const ssize_t count = ::send(socket_->descriptor(), left.data(), left.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) break;
    left.remove_prefix(std::max<ssize_t>(count, 0));
  }
  std::string answer;
  while (!answer.ends_with('\n')) {
    std::array<char, 4096> chunk{};
    const ssize_t count = ::read(socket_->descriptor(), chunk.data(), chunk.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return end_of(std::exchange(child_, 0), *errors_);
    answer.append(chunk.data(), count);
  }
  return {0, answer};
}

Path own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string_view own_version() { return ONNXSMITH_VERSION; }

}  // namespace onnxsmith
