#include "execute/sandbox.h"

#include "base/error.h"
#include "base/isolation.h"
#include "base/memory.h"
#include "base/packer.h"
#include "base/text.h"

namespace onnxsmith {
namespace {

enum class Tag : uint8_t { Progress, Interim, Answer, Refusal, Fault, OutOfMemory };

struct Note {
  Tag tag = Tag::Progress;
  std::string body;
  double done = 0;
};

void pack(Packer& packer, Note& note) { packer(note.tag, note.body, note.done); }

Note outcome_of(const std::function<std::string()>& work) {
  try {
    return {Tag::Answer, work()};
  } catch (const InputError& error) {
    return {Tag::Refusal, error.what()};
  } catch (const std::bad_alloc&) {
    return {Tag::OutOfMemory};
  } catch (const std::exception& error) {
    return {Tag::Fault, error.what()};
  }
}

}  // namespace

uint64_t MemoryLimit::bytes() const { return chosen ? *chosen : available_memory() / 2; }

Ending run_in_sandbox(const std::function<std::string(const Progress&)>& work, const MemoryLimit& limit,
                      const Progress& progress) {
  return run_in_sandbox([&](const Progress& report, const SaveInterim&) { return work(report); }, limit, progress);
}

Ending run_in_sandbox(const std::function<std::string(const Progress&, const SaveInterim&)>& work,
                      const MemoryLimit& limit, const Progress& progress) {
  // The runtime's code is paged in as it runs.
  constexpr uint64_t room_for_code = uint64_t{32} << 20U;
  const uint64_t taken = resident_memory() + room_for_code;
  const auto as_child = [&](const Mailbox& mailbox) {
    const auto post = [&](Note note) { mailbox(Packer()(note).bytes()); };
    if (limit.chosen) limit_growth(*limit.chosen - std::min(*limit.chosen, taken));
    post(outcome_of([&] {
      return work([&](std::string_view stage, double done) { post({Tag::Progress, std::string(stage), done}); },
                  [&](std::string saved) { post({Tag::Interim, std::move(saved)}); });
    }));
  };
  Ending ending;
  Note last;
  const ChildEnd end = run_isolated(as_child, [&](const std::string& message) {
    Packer{message}(last);
    if (last.tag == Tag::Progress) progress(last.body, last.done);
    if (last.tag == Tag::Interim) ending.interim = last.body;
  });
  if (last.tag == Tag::Refusal) throw InputError(last.body);
  if (last.tag == Tag::Fault) throw std::logic_error(last.body);
  if (last.tag == Tag::Answer) {
    ending.answer = std::move(last.body);
  } else if (last.tag == Tag::OutOfMemory || end.was_killed) {
    ending.cause = {limit.chosen ? "one step of the model takes more memory than --memory-limit allows; raise it, or "
                                   "give smaller inputs"
                                 : "running the model takes more memory than is available",
                    Diagnostic::Kind::OutOfMemory};
  } else {
    ending.cause = end.cause;
  }
  return ending;
}

Diagnostic Ending::failure(std::string_view subject, std::string_view version) const {
  return cause.is_out_of_memory() ? cause : text("{} crashes ONNX Runtime {} ({})", subject, version, cause.text);
}

}  // namespace onnxsmith
