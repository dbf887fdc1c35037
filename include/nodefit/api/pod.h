#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nodefit/api/taint.h"
#include "nodefit/api/units.h"
#include "nodefit/document/text.h"
#include "nodefit/document/value.h"

namespace nodefit::api {

/// The part of a pod that sizing its node depends on, and what the node's limits have done to it.
struct Pod {
  enum class Kind : std::uint8_t { Movable, Daemon, Static };

  std::string name;  ///< "NAMESPACE/NAME".
  std::string uid;   ///< As its kubelet knows it, which for a static pod is not its mirror's.
  WallTime createdAt;
  Kind kind = Kind::Movable;
  std::string workload;   ///< The same for pods that may stand in for each other behind a Service.
  ResourceList requests;  ///< Summed as the scheduler does. Includes the pod itself, as one of `pods`.
  MilliCpu cpuLimit;
  std::chrono::seconds probePeriod{};  ///< The longest that its probes take to run once. Zero if it has none.
  bool ready = false;
  std::vector<Toleration> tolerations;
  std::optional<WallTime> oomKilledAt;  ///< The last time that one of its containers was.
  std::optional<WallTime> evictedAt;    ///< By its kubelet.
  std::string evictionMessage;
  WallTime startedAt;  ///< Of its youngest running container.
  std::string nodeName;
  std::string owner;             ///< The UID of its controller. Empty if nothing would make it again.
  std::set<std::string> claims;  ///< Each "NAMESPACE/NAME".
  bool isTerminating = false;
  bool isFinished = false;
  std::string whyUnschedulable;
  std::optional<WallTime> failedToStartAt;  ///< The last time that the runtime could not start one of its containers.
};

using Pods = std::vector<Pod>;

Pod decodePod(const Value& object);

}  // namespace nodefit::api
