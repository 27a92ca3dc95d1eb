#include "cli/file_flags.h"

#include "report/json.h"
#include "report/progress_bar.h"
#include "report/terminal.h"

namespace onnxsmith::cli {

std::vector<Argument> FileFlags::arguments(bool offers_data_file) {
  std::vector<Argument> all{
      {"--overwrite", &overwrite_, "", "Replace an existing output"},
      {"--no-verify", &no_verify_, "", "Skip running the result against the original"},
      {"--require-verified", &require_verified_, "", "Fail, and write nothing, when the model cannot be run"}};
  if (offers_data_file)
    all.push_back(
        {"-e,--use-external-data-format", &external_data_, "", "Keep weights in a data file even below 2 GB"});
  all.append_range(run_.arguments());
  return all;
}

JobOptions FileFlags::options() const {
  return {input,
          output,
          external_data_,
          overwrite_,
          !no_verify_,
          require_verified_,
          run_.data,
          run_.runtime,
          run_.checked_tolerance(),
          {run_.memory_limit()},
          terminal_progress(),
          run_.pixels()};
}

Reply reply_to(const SurgeryResult& result, bool as_json) {
  return {as_json ? to_json(result) : to_text(result), result.warnings, result.failure,
          result.failure.empty() ? done : failed_check};
}

}  // namespace onnxsmith::cli
