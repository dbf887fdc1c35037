#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

#include "nodefit/error/error.h"

namespace nodefit::api {

/// Why a profile or a node is, or is not, Ready. The names are part of the API.
enum class Reason : std::uint8_t {
  // Ready.
  Sized,
  Superseded,
  // Not ready, and nothing is wrong.
  Progressing,
  Suspended,
  NoMatchingNodes,
  // Retried.
  ContainerNotFound,
  ContainerNotRunning,
  ShrinkBlocked,
  RuntimeUnavailable,
  ClusterUnreachable,
  // Stalled: a person is needed.
  CapacityNotHeld,
  KubeletSyncFailed,
  ManagedElsewhere,
  CPUPoolExhausted,
  ExceedsHost,
  Unsupported,
  InvalidSpec,
};

std::string_view nameOf(Reason reason);
/// Progressing for a name that this release does not know.
Reason reasonNamed(std::string_view name);
constexpr bool isReady(Reason reason) { return reason <= Reason::Superseded; }
constexpr bool isFault(Reason reason) { return reason >= Reason::ContainerNotFound; }
constexpr bool isStalled(Reason reason) { return reason >= Reason::CapacityNotHeld; }

/// A reason with the message for a person, which names the value and the fix.
struct Verdict {
  Reason reason = Reason::Progressing;
  std::string message;

  bool operator==(const Verdict&) const = default;
};

/// A value, or the verdict that stands in its way.
template <class T = void>
using Judged = std::expected<T, Verdict>;

template <class... Args>
std::unexpected<Verdict> refuse(Reason reason, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Verdict{reason, fmt::format(format, std::forward<Args>(args)...)});
}

/// Gives an error a reason. A conflict or a cancellation is nobody's fault, and becomes Progressing.
template <class T>
Judged<T> blame(Reason reason, Result<T> result) {
  if (result) {
    if constexpr (std::is_void_v<T>) {
      return {};
    } else {
      return *std::move(result);
    }
  }
  const bool blameless = failedWith(result, ErrorKind::Conflict) || failedWith(result, ErrorKind::Cancelled);
  return refuse(blameless ? Reason::Progressing : reason, "{}", result.error().message);
}

}  // namespace nodefit::api
