#pragma once

#include <string>
#include <vector>

#include "nodefit/plan/node/observation.h"

/// What a running kubelet can follow, and what it must restart for.
namespace nodefit::plan {

/// With less, a running kubelet may still answer though it could never start again. Only a restart tells.
inline constexpr api::MilliCpu kLeastLiveCpu{100};

/// From this release, a restart of the kubelet leaves pods with probes ready.
inline constexpr int kFirstMinorThatKeepsReadiness = 35;

/// The fields of a profile that take effect only when the kubelet next starts. Without the admission policy the Node's
/// resources are the kubelet's own, and that is every field that differs from what it started with.
std::vector<std::string> fieldsAwaitingRestart(const api::KubeletSettings& wanted, const api::Limits& limits,
                                               const Observation& seen);

/// Whether we may bring that start about.
bool mayRestart(const api::KubeletSettings& wanted, const api::KubeletState& kubelet);

/// A live change is enough only for the kubelet that it was planned for. `seen` has what the change read back.
api::Checked<> checkSameStart(const api::KubeletState& planned, const Observation& seen);

}  // namespace nodefit::plan
