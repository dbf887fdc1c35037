#include "nodefit/api/reason.h"

#include <algorithm>
#include <array>

namespace nodefit::api {
namespace {

// clang-format off
constexpr auto kMeanings = std::to_array<Meaning>({
  {Reason::Sized,               "Sized",               State::Ready,      Recheck::Resync,       HoldOff::None,        RollBack::Never,     0},
  {Reason::Superseded,          "Superseded",          State::Ready,      Recheck::Resync,       HoldOff::None,        RollBack::Never,     0},
  {Reason::Suspended,           "Suspended",           State::Paused,     Recheck::Resync,       HoldOff::None,        RollBack::Never,     0},
  {Reason::NoMatchingNodes,     "NoMatchingNodes",     State::Idle,       Recheck::Resync,       HoldOff::None,        RollBack::Never,     0},
  {Reason::Progressing,         "Progressing",         State::InProgress, Recheck::Backoff,      HoldOff::None,        RollBack::Never,     0},
  {Reason::Waiting,             "Waiting",             State::InProgress, Recheck::Poll,         HoldOff::None,        RollBack::Never,     0},
  {Reason::ContainerNotFound,   "ContainerNotFound",   State::Failing,    Recheck::Slowly,       HoldOff::None,        RollBack::Never,     1},
  {Reason::ContainerNotRunning, "ContainerNotRunning", State::Failing,    Recheck::Slowly,       HoldOff::None,        RollBack::Never,     2},
  {Reason::ShrinkBlocked,       "ShrinkBlocked",       State::Failing,    Recheck::AfterHoldOff, HoldOff::Seconds,     RollBack::AtOnce,    3},
  {Reason::RuntimeUnavailable,  "RuntimeUnavailable",  State::Failing,    Recheck::Backoff,      HoldOff::Seconds,     RollBack::IfItLasts, 4},
  {Reason::ClusterUnreachable,  "ClusterUnreachable",  State::Failing,    Recheck::Backoff,      HoldOff::None,        RollBack::Never,     5},
  {Reason::RestartRequired,     "RestartRequired",     State::Stalled,    Recheck::Slowly,       HoldOff::None,        RollBack::Never,     6},
  {Reason::CapacityNotHeld,     "CapacityNotHeld",     State::Stalled,    Recheck::Slowly,       HoldOff::Seconds,     RollBack::AtOnce,    7},
  {Reason::KubeletSyncFailed,   "KubeletSyncFailed",   State::Stalled,    Recheck::Slowly,       HoldOff::Minutes,     RollBack::AtOnce,    8},
  {Reason::KubeletConflict,     "KubeletConflict",     State::Stalled,    Recheck::Slowly,       HoldOff::Seconds,     RollBack::AtOnce,    9},
  {Reason::NodeStarved,         "NodeStarved",         State::Stalled,    Recheck::Slowly,       HoldOff::UntilEdited, RollBack::AtOnce,    10},
  {Reason::TooSmall,            "TooSmall",            State::Stalled,    Recheck::Slowly,       HoldOff::Seconds,     RollBack::AtOnce,    11},
  {Reason::ManagedElsewhere,    "ManagedElsewhere",    State::Stalled,    Recheck::Slowly,       HoldOff::None,        RollBack::Never,     12},
  {Reason::CPUPoolExhausted,    "CPUPoolExhausted",    State::Stalled,    Recheck::Slowly,       HoldOff::None,        RollBack::AtOnce,    13},
  {Reason::ExceedsHost,         "ExceedsHost",         State::Stalled,    Recheck::Slowly,       HoldOff::Seconds,     RollBack::AtOnce,    14},
  {Reason::Unsupported,         "Unsupported",         State::Stalled,    Recheck::Slowly,       HoldOff::Seconds,     RollBack::AtOnce,    15},
  {Reason::InvalidSpec,         "InvalidSpec",         State::Stalled,    Recheck::Slowly,       HoldOff::None,        RollBack::AtOnce,    16},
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
