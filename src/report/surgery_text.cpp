
#include "base/text.h"
#include "report/terminal.h"
#include "report/text_parts.h"

namespace onnxsmith {

std::string to_text(const SurgeryResult& result) {
  std::string lines;
  std::vector<Row> cases;
  for (const SurgeryResult::Written& model : result.models) {
    if (model.place.empty()) {
      lines += text("{}: {}\n{}{}\n", model.path.string(), size_text(model.statistics),
                    terminals("Inputs", model.inputs), terminals("Outputs", model.outputs));
    } else {
      cases.push_back({model.path.stem(), model.place,
                       text("{}, {}", plural(model.inputs.size(), "input"), plural(model.outputs.size(), "output"))});
    }
  }
  if (!cases.empty())
    lines += text("{}\n{}, with values from {} inputs\n", table(cases, 3), plural(cases.size(), "case"),
                  result.inputs == InputSource::Origin::Real ? "real" : "synthetic");
  if (!result.pooled.empty()) lines += text("Pooled {}\n", result.pooled);
  lines += verdict_line(result.verification);
  if (result.failure.empty()) lines += text("Wrote {} in {:.2f} s\n", result.output.string(), result.seconds);
  return printable(lines);
}

}  // namespace onnxsmith
