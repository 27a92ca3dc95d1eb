// Runs the verifier in a child process. ONNX Runtime divides by zero or overruns buffers on some inputs, and
// may run out of memory; none of that should end the job.

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/isolation.h"
#include "measure/verifier.h"

namespace onnxsmith {
namespace {

// The first byte of a message.
constexpr char progress_tag = 'p';
constexpr char result_tag = 'r';
constexpr char refusal_tag = 'i';
constexpr char fault_tag = 'f';

/// Lays values out as bytes, or reads them back, so that one list of fields serves both directions.
class Packer {
 public:
  explicit Packer(char tag) : bytes_(1, tag) {}
  explicit Packer(std::string message) : bytes_(std::move(message)), reading_(true) {}
  const std::string& bytes() const { return bytes_; }

  template <class... Values>
  Packer& operator()(Values&... values) {
    (transfer(values), ...);
    return *this;
  }

 private:
  template <class T>
  void transfer(T& value) {
    if constexpr (std::is_same_v<T, Verification>) {
      (*this)(value.verdict, value.reason, value.runtime_version, value.input_sets, value.differences, value.tolerance,
              value.warnings);
    } else if constexpr (std::is_same_v<T, Difference>) {
      (*this)(value.output, value.error, value.relative_error, value.fault);
    } else if constexpr (std::ranges::range<T>) {
      size_t size = value.size();
      transfer(size);
      value.resize(size);
      for (auto& element : value) transfer(element);
    } else if (reading_) {
      std::memcpy(&value, &bytes_.at(std::exchange(position_, position_ + sizeof value)), sizeof value);
    } else {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }

  std::string bytes_;
  bool reading_ = false;
  size_t position_ = 1;
};

void verify_and_post(Engine& engine, VerificationPlan plan, const Mailbox& post) {
  plan.progress = [&](std::string_view stage, double done) {
    std::string name(stage);
    post(Packer(progress_tag)(name, done).bytes());
  };
  try {
    Verification result = verify_in_process(engine, plan);
    post(Packer(result_tag)(result).bytes());
  } catch (const InputError& error) {
    post(refusal_tag + std::string(error.what()));
  } catch (const std::bad_alloc&) {
    std::raise(SIGKILL);
  } catch (const std::exception& error) {
    post(fault_tag + std::string(error.what()));
  }
}

}  // namespace

Verification verify(Engine& engine, VerificationPlan plan) {
  const std::string version = engine.version();
  while (true) {
    std::string stage;
    std::string last;
    const int signal = run_isolated([&](const Mailbox& post) { verify_and_post(engine, plan, post); },
                                    [&](const std::string& message) {
                                      last = message;
                                      double done = 0;
                                      if (message[0] != progress_tag) return;
                                      Packer{message}(stage, done);
                                      plan.progress(stage, done);
                                    });
    if (last.starts_with(refusal_tag)) throw InputError(last.substr(1));
    if (last.starts_with(fault_tag)) throw std::logic_error(last.substr(1));
    Verification result{.runtime_version = version, .tolerance = plan.tolerance};
    if (last.starts_with(result_tag)) {
      Packer{last}(result);
    } else if (signal == SIGKILL) {
      result.reason = "running the model takes more memory than is available";
    } else if (stage == running_candidate) {
      result.verdict = Verification::Verdict::Different;
      result.reason = text("it crashes ONNX Runtime {} ({})", version, ::strsignal(signal));
    } else if (plan.given.empty() && plan.first_attempt == 0) {
      plan.first_attempt = 1;
      continue;
    } else {
      result.reason = text("the original crashes ONNX Runtime {} ({})", version, ::strsignal(signal));
    }
    return result;
  }
}

}  // namespace onnxsmith
