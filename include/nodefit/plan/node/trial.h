#pragma once

#include "nodefit/plan/node/shrink_guard.h"
#include "nodefit/plan/node/target.h"

/// The rules that keep a node from being stuck at a size at which it cannot run a command.
namespace nodefit::plan {

/// The limits of ours that a target raises or lifts. They go to the engine before any command runs in the node.
api::Limits limitsToRaiseFirst(const Target& target, const Observation& seen);

/// Fills in what only a command in the node could tell, as it would be if nothing had disturbed the previous size.
Observation assumingAllIsWell(const Target& target, Observation seen);

/// A kubelet as it would be after a change that works.
api::KubeletState assumingItTakes(const api::KubeletChange& change, api::KubeletState kubelet);

/// As much of a target's refusals as can be had with no command in the node: the guard that its pods must pass.
api::Checked<ShrinkGuard> guardBeforeRaising(const Target& target, const Observation& seen);

/// The trial to record before these limits are set. Absent where they leave the node room to spare.
std::optional<api::Trial> trialFor(const Target& target, const Observation& seen, const api::Limits& changes);

/// The limits that end a recorded trial. They are only ever higher, so they need no Lease and no cluster.
api::Limits limitsToTakeBack(const Observation& seen);
inline bool isOnTrial(const Observation& seen) { return !limitsToTakeBack(seen).empty(); }

/// How long a node may be silent at a size that is on trial.
inline constexpr Duration kLongestSilence = std::chrono::seconds(20);

/// Whether a vital limit is lower than it was before the recorded trial.
bool hasLimitsOnTrial(const Observation& seen);

/// The limits on trial that could be why a node is silent. `usage` is what it uses now, as far as that is known.
api::Limits limitsToBlame(const Observation& seen, const api::Limits& usage);

/// What it means that `who` does not answer: NodeStarved if a limit is to blame.
api::Condition judgeSilence(const Observation& seen, const api::Limits& usage, std::string_view who);

}  // namespace nodefit::plan
