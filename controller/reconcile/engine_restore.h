#pragma once

#include <functional>

#include "reconcile/environment.h"

namespace nodefit::controller {

/// Restores a container from the copy of the originals in it, with no cluster and no Lease. Returns those originals.
api::Checked<api::Originals> restoreThroughEngine(std::shared_ptr<NodeContainer> container, bool force,
                                                  Process& process, std::function<void(std::string_view)> sayWaiting);

}  // namespace nodefit::controller
