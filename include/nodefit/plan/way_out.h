#pragma once

#include "nodefit/plan/course.h"
#include "nodefit/plan/shrink_guard.h"

/// The rules that keep a node from being stuck at a size at which it cannot run a command.
namespace nodefit::plan {

/// How long a node on trial may fail to answer.
inline constexpr Duration kLongestSilence = std::chrono::seconds(20);

/// The limits of ours that a course raises or lifts. They go to the engine before any command runs in the node.
api::Limits limitsToRaiseFirst(const Course& course, const Observation& seen);

/// Fills in what only a command in the node could tell, as it would be if nothing had disturbed the previous size.
Observation assumingAllIsWell(const Course& course, Observation seen);

/// As much of a course's refusals as can be had with no command in the node: the guard that its pods must pass.
api::Checked<ShrinkGuard> guardBeforeRaising(const Course& course, const Observation& seen);

/// Whether the node now has less of something vital than it had at its previous size.
bool isOnTrial(const Course& course, const Observation& seen);

/// What it means that `who` does not answer: NodeStarved on trial, and otherwise a fault that a person must look into.
api::Condition explainSilence(const Course& course, const Observation& seen, std::string_view who);

}  // namespace nodefit::plan
