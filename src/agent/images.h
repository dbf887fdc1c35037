#pragma once

#include "nodefit/agent/kernel.h"

/// A kubelet under DiskPressure deletes every unused image that is not pinned.
namespace nodefit::agent {

/// Pins the images that came with the node, or from no registry, such as those of `kind load`.
Result<> pinImages(const System& node);
/// The same, if containerd has stored anything within the last minute.
Result<> pinNewImages(const System& node);
/// Only those that we pinned.
Result<> unpinImages(const System& node);

}  // namespace nodefit::agent
