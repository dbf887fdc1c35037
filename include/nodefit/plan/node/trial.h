#pragma once

#include "nodefit/plan/node/shrink_guard.h"
#include "nodefit/plan/node/target.h"

/// The rules that keep a node from being stuck at a size at which it cannot run a command.
namespace nodefit::plan {

/// The limits of ours that a target raises or lifts. They go to the engine before any command runs in the node.
api::Limits limitsToRaiseFirst(const Target& target, const Observation& seen);

/// Fills in what only a command in the node could tell, as it would be if nothing had disturbed the previous size.
Observation assumingAllIsWell(const Target& target, Observation seen);

/// As much of a target's refusals as can be had with no command in the node: the guard that its pods must pass.
api::Checked<ShrinkGuard> guardBeforeRaising(const Target& target, const Observation& seen);

/// The trial to record before these limits are set. Absent where they leave the node room to spare.
std::optional<api::Trial> trialFor(const Target& target, const Observation& seen, const api::Limits& changes);

/// The limits that end a recorded trial. They are only ever higher, so they need no Lease and no cluster.
api::Limits limitsToTakeBack(const Observation& seen);
inline bool isOnTrial(const Observation& seen) { return !limitsToTakeBack(seen).empty(); }

/// Counts one question to the API server of a control plane on trial. A single lost answer is no silence.
api::Checked<> notePing(ChangeTimers& timers, Time askedAt, bool wasAnswered);

/// The limits on trial that could be why a node is silent. `usage` is what it uses now, as far as that is known.
api::Limits limitsToBlame(const Observation& seen, const api::Limits& usage);

/// What it means that `who` has not answered for so long: Waiting at first, and NodeStarved if a limit is to blame.
api::Condition judgeSilence(const Observation& seen, const api::Limits& usage, Duration silence, std::string_view who);

/// Waits until a control plane has answered for a while at its smaller size.
api::Checked<> checkTrialIsOver(const ChangeTimers& timers, Time now);

}  // namespace nodefit::plan
