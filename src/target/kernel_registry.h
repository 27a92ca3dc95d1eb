#pragma once

#include <map>
#include <string_view>

#include "ops/type_constraints.h"
#include "target/runtime_version.h"

namespace onnxsmith {

/// The kernels that a provider has in each release of ONNX Runtime. scripts/kernel_tables reads them from its wheels.
class KernelRegistry {
 public:
  /// A line has an operator, its first and last version, the first and last release, and words such as T=float,int32.
  explicit KernelRegistry(std::string_view table);

  /// Type parameters that a kernel does not name are free.
  bool has(std::string_view kind, int64_t version, RuntimeVersion release, const BoundTypes& types = {}) const;
  /// In any version, and for any of its type parameters.
  bool has_type(std::string_view kind, ElementType type, RuntimeVersion release) const;
  /// 0 if the oldest that was read has the operator, and empty if none does.
  std::optional<int> first_release(std::string_view kind) const;

 private:
  struct Row {
    int64_t first_version;
    int64_t last_version;
    int64_t first_release;
    int64_t last_release;
    std::map<std::string, std::vector<ElementType>> types;

    bool is_in(RuntimeVersion release) const { return first_release <= release.minor && release.minor <= last_release; }
  };

  std::span<const Row> rows_of(std::string_view kind) const;

  std::map<std::string, std::vector<Row>, std::less<>> rows_;
};

const KernelRegistry& cuda_registry();
const KernelRegistry& dml_registry();
const KernelRegistry& webgpu_registry();

}  // namespace onnxsmith
