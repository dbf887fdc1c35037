#pragma once

#include <functional>

#include "reconcile/environment.h"

/// The two ways out, which go by the record in a container. They need no cluster and no Lease.
namespace nodefit::controller {

struct RestoreHooks {
  std::function<void(std::string_view what)> sayWaiting;
  std::function<bool()> pause;  ///< Lets a moment pass. False ends the wait.
};

/// Returns the originals that it has put back.
api::Checked<api::Originals> restoreThroughEngine(std::shared_ptr<NodeContainer> container, bool force,
                                                  Process& process, const RestoreHooks& hooks);

/// Ends a trial that nobody will see to its end. Returns the limits that the node has got back, if any.
api::Checked<api::Limits> abandonTrial(std::shared_ptr<NodeContainer> container);

}  // namespace nodefit::controller
