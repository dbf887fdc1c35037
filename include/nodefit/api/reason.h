#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

#include "nodefit/error/error.h"

namespace nodefit::api {

/// Why a profile, a node, a pool or a Machine is, or is not, Ready. The names are part of the API; `meaningOf` says
/// what each entails.
enum class Reason : std::uint8_t {
  CapacityNotHeld,
  ClusterUnreachable,
  ContainerNotFound,
  ContainerNotRunning,
  CPUPoolExhausted,
  DrainBlocked,
  ExceedsHost,
  InvalidSpec,
  JoinFailed,
  KubeletConflict,
  KubeletSyncFailed,
  ManagedElsewhere,
  NodeNotReady,
  NodeStarved,
  NodeUnresponsive,
  NoMatchingNodes,
  Progressing,
  RestartRequired,
  Running,
  RuntimeUnavailable,
  Scaled,
  ShrinkBlocked,
  Sized,
  Stopped,
  Superseded,
  Suspended,
  TooSmall,
  Unsupported,
  VolumeInUse,
  Waiting,
};

enum class State : std::uint8_t {
  Ready,
  InProgress,
  Idle,     ///< Not ready, and there is nothing to do yet.
  Paused,   ///< Not ready, because a person said so.
  Failing,  ///< May fix by itself.
  Stalled,  ///< Needs a person.
};

/// When to look at a node again, if no event comes first.
enum class Recheck : std::uint8_t {
  Resync,   ///< At the node's own period.
  Backoff,  ///< As after an error: at once, and then ever more slowly.
  Poll,     ///< In a moment.
  Slowly,
  AfterHoldOff,
};

/// How long the size that met a reason is not tried again. The events of a failed attempt would start the next.
enum class HoldOff : std::uint8_t { None, Seconds, Minutes, UntilEdited };

/// Whether a node that meets a reason on its way to a new size goes back to its previous one.
enum class RollBack : std::uint8_t { Never, IfItLasts, AtOnce };

struct Meaning {
  Reason reason;
  std::string_view name;
  State state;
  Recheck recheck;
  HoldOff holdOff;
  RollBack rollBack;
  int rank;  ///< A profile takes the reason of the highest rank among its nodes.
};

const Meaning& meaningOf(Reason reason);
/// Progressing for a name that this release does not know.
Reason reasonNamed(std::string_view name);

inline std::string_view nameOf(Reason reason) { return meaningOf(reason).name; }
inline bool isReady(Reason reason) { return meaningOf(reason).state == State::Ready; }
inline bool isInProgress(Reason reason) { return meaningOf(reason).state == State::InProgress; }
inline bool isPaused(Reason reason) { return meaningOf(reason).state == State::Paused; }
inline bool isStalled(Reason reason) { return meaningOf(reason).state == State::Stalled; }
inline bool isFault(Reason reason) { return meaningOf(reason).state == State::Failing || isStalled(reason); }
inline bool isTransient(Reason reason) { return meaningOf(reason).recheck == Recheck::Backoff; }

/// A reason with the message for a person, which names the value and the fix.
struct Condition {
  Reason reason = Reason::Progressing;
  std::string message;

  bool operator==(const Condition&) const = default;
};

/// A value, or the condition that stands in its way.
template <class T = void>
using Checked = std::expected<T, Condition>;

template <class... Args>
std::unexpected<Condition> refuse(Reason reason, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Condition{reason, fmt::format(format, std::forward<Args>(args)...)});
}

template <class T>
bool refusedAs(const Checked<T>& checked, Reason reason) {
  return !checked && checked.error().reason == reason;
}

/// Gives an error a reason. A conflict or a cancellation is nobody's fault, and becomes Progressing. A command that
/// cannot run in its node becomes NodeUnresponsive, with who is silent for its message.
template <class T>
Checked<T> withReason(Reason reason, Result<T> result) {
  if (result) {
    if constexpr (std::is_void_v<T>) {
      return {};
    } else {
      return *std::move(result);
    }
  }
  if (failedWith(result, ErrorKind::Conflict) || failedWith(result, ErrorKind::Cancelled)) reason = Reason::Progressing;
  if (failedWith(result, ErrorKind::Stuck)) return refuse(Reason::NodeUnresponsive, "the node");
  return refuse(reason, "{}", result.error().message);
}

}  // namespace nodefit::api
