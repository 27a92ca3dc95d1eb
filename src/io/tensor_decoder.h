#pragma once

#include "io/external_files.h"
#include "io/wire_reader.h"
#include "ir/attribute.h"

namespace onnxsmith {

/// Reads a TensorProto. All but small tensors stay in their files. Without `external`, external data is refused.
NamedTensor decode_tensor(const Field& message, ExternalFiles* external);
SparseTensor decode_sparse_tensor(const Field& message, ExternalFiles* external);

/// Whether these first bytes of a file are the note that Git LFS leaves in its place.
bool is_lfs_pointer(std::string_view start);

}  // namespace onnxsmith
