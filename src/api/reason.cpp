#include "nodefit/api/reason.h"

#include <algorithm>
#include <array>

namespace nodefit::api {
namespace {

// clang-format off
constexpr auto kMeanings = std::to_array<Meaning>({
  {Reason::Sized,               "Sized",               State::Ready,      Recheck::Resync,       HoldOff::None,        RollBack::Never,     0},
  {Reason::Superseded,          "Superseded",          State::Ready,      Recheck::Resync,       HoldOff::None,        RollBack::Never,     0},
  {Reason::Running,             "Running",             State::Ready,      Recheck::Resync,       HoldOff::None,        RollBack::Never,     0},
  {Reason::Scaled,              "Scaled",              State::Ready,      Recheck::Resync,       HoldOff::None,        RollBack::Never,     0},
  {Reason::Stopped,             "Stopped",             State::Paused,     Recheck::Resync,       HoldOff::None,        RollBack::Never,     0},
  {Reason::Suspended,           "Suspended",           State::Paused,     Recheck::Resync,       HoldOff::None,        RollBack::Never,     0},
  {Reason::NoMatchingNodes,     "NoMatchingNodes",     State::Idle,       Recheck::Resync,       HoldOff::None,        RollBack::Never,     0},
  {Reason::Progressing,         "Progressing",         State::InProgress, Recheck::Backoff,      HoldOff::None,        RollBack::Never,     0},
  {Reason::Waiting,             "Waiting",             State::InProgress, Recheck::Poll,         HoldOff::None,        RollBack::Never,     0},
  {Reason::NodeNotReady,        "NodeNotReady",        State::Failing,    Recheck::Slowly,       HoldOff::None,        RollBack::Never,     1},
  {Reason::ContainerNotFound,   "ContainerNotFound",   State::Failing,    Recheck::Slowly,       HoldOff::None,        RollBack::Never,     2},
  {Reason::ContainerNotRunning, "ContainerNotRunning", State::Failing,    Recheck::Slowly,       HoldOff::None,        RollBack::Never,     3},
  {Reason::ShrinkBlocked,       "ShrinkBlocked",       State::Failing,    Recheck::AfterHoldOff, HoldOff::Seconds,     RollBack::AtOnce,    4},
  {Reason::NodeUnresponsive,    "NodeUnresponsive",    State::Failing,    Recheck::Backoff,      HoldOff::Seconds,     RollBack::Never,     5},
  {Reason::RuntimeUnavailable,  "RuntimeUnavailable",  State::Failing,    Recheck::Backoff,      HoldOff::Seconds,     RollBack::IfItLasts, 6},
  {Reason::ClusterUnreachable,  "ClusterUnreachable",  State::Failing,    Recheck::Backoff,      HoldOff::None,        RollBack::Never,     7},
  {Reason::RestartRequired,     "RestartRequired",     State::Stalled,    Recheck::Slowly,       HoldOff::None,        RollBack::Never,     8},
  {Reason::CapacityNotHeld,     "CapacityNotHeld",     State::Stalled,    Recheck::Slowly,       HoldOff::Seconds,     RollBack::AtOnce,    9},
  {Reason::KubeletSyncFailed,   "KubeletSyncFailed",   State::Stalled,    Recheck::Slowly,       HoldOff::Minutes,     RollBack::AtOnce,    10},
  {Reason::KubeletConflict,     "KubeletConflict",     State::Stalled,    Recheck::Slowly,       HoldOff::Seconds,     RollBack::AtOnce,    11},
  {Reason::NodeStarved,         "NodeStarved",         State::Stalled,    Recheck::Slowly,       HoldOff::UntilEdited, RollBack::AtOnce,    12},
  {Reason::TooSmall,            "TooSmall",            State::Stalled,    Recheck::Slowly,       HoldOff::Seconds,     RollBack::AtOnce,    13},
  {Reason::ManagedElsewhere,    "ManagedElsewhere",    State::Stalled,    Recheck::Slowly,       HoldOff::None,        RollBack::Never,     14},
  {Reason::CPUPoolExhausted,    "CPUPoolExhausted",    State::Stalled,    Recheck::Slowly,       HoldOff::None,        RollBack::AtOnce,    15},
  {Reason::ExceedsHost,         "ExceedsHost",         State::Stalled,    Recheck::Slowly,       HoldOff::Seconds,     RollBack::AtOnce,    16},
  {Reason::Unsupported,         "Unsupported",         State::Stalled,    Recheck::Slowly,       HoldOff::Seconds,     RollBack::AtOnce,    17},
  {Reason::InvalidSpec,         "InvalidSpec",         State::Stalled,    Recheck::Slowly,       HoldOff::None,        RollBack::AtOnce,    18},
  {Reason::DrainBlocked,        "DrainBlocked",        State::Failing,    Recheck::Slowly,       HoldOff::None,        RollBack::Never,     19},
  {Reason::JoinFailed,          "JoinFailed",          State::Failing,    Recheck::Slowly,       HoldOff::None,        RollBack::Never,     20},
  {Reason::VolumeInUse,         "VolumeInUse",         State::Stalled,    Recheck::Slowly,       HoldOff::None,        RollBack::Never,     21},
});
// clang-format on

constexpr bool hasARowForEveryReason() {
  for (int number = 0; number <= std::to_underlying(Reason::Waiting); ++number) {
    if (std::ranges::count(kMeanings, static_cast<Reason>(number), &Meaning::reason) != 1) return false;
  }
  return true;
}
static_assert(hasARowForEveryReason());

}  // namespace

const Meaning& meaningOf(Reason reason) { return *std::ranges::find(kMeanings, reason, &Meaning::reason); }

Reason reasonNamed(std::string_view name) {
  const auto* found = std::ranges::find(kMeanings, name, &Meaning::name);
  return found == kMeanings.end() ? Reason::Progressing : found->reason;
}

}  // namespace nodefit::api
