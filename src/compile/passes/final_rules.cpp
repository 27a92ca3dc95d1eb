#include "compile/compilation.h"

namespace onnxsmith {

extern const Pass final_rules_pass{
    "final-rules", "give the rules of --rules the last word",
    [](const Plan& plan, const Model&) { return plan.request.has("rules"); },
    [](Compilation& work) { apply_rules(work.rewriter, work.user_rules.final_rules()); }};

}  // namespace onnxsmith
