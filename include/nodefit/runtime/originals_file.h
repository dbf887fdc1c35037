#pragma once

#include "nodefit/api/binding.h"
#include "nodefit/runtime/inventory.h"

namespace nodefit::runtime {

/// The copy of a node's originals that is kept in its container, so that it outlives the management cluster.
/// A container with no copy, or with one that came on another container's volume, has empty originals.
Result<api::Originals> loadOriginals(const Located& node);
/// Empty originals remove the file.
Result<> storeOriginals(const Located& node, const api::Originals& originals);

}  // namespace nodefit::runtime
