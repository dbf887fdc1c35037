#pragma once

#include <string>
#include <vector>

#include "nodefit/plan/node/observation.h"

/// What a kubelet is told of a size, and how that sits with the user's own settings.
namespace nodefit::plan {

/// Whether anything would be put into a node that can be synced.
bool wantsSync(const api::Size& size);

/// Empty where the size or the node rules sync out.
api::KubeletSettings kubeletSettingsFor(const api::Size& size, const api::KubeletState& kubelet);

/// Refuses, as KubeletConflict, a size that one of the user's settings rules out.
api::Checked<> checkKubeletConfig(const api::Size& size, const Observation& seen);

/// Refuses a kubelet whose pods' cgroup is not what its settings say. The admission policy cannot mask that.
api::Checked<> checkEnforcement(const Observation& seen);

/// The same, and that all else that shows the settings is in place, straight after a change.
api::Checked<> checkTookEffect(const Observation& seen);
api::Checked<> checkEnforcer(const api::KubeletState& kubelet, const std::string& enforcer);

/// The memory that the node as a whole, and its pods, may use before the kubelet evicts or the kernel kills.
struct MemoryBounds {
  api::Bytes node = api::Bytes::unlimited();
  api::Bytes pods = api::Bytes::unlimited();
};
MemoryBounds memoryBoundsOf(const api::KubeletSettings& settings, const api::KubeletConfig& config);

/// What a person should know for as long as the node has this size.
std::vector<std::string> notesOn(const api::Size& size, const Observation& seen);

}  // namespace nodefit::plan
