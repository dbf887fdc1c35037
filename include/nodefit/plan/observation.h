#pragma once

#include <optional>
#include <string>

#include "nodefit/api/binding.h"
#include "nodefit/api/machine.h"

namespace nodefit::plan {

struct ObservedContainer {
  std::string name;
  bool running = true;
  api::Limits limits;  ///< All present.
  api::Bytes memoryReservation;
  api::MilliCpu cpuCeiling = api::MilliCpu::unlimited();  ///< The nearest to unlimited that the engine can set.
};

/// All that is known about one node when its plan is made.
struct Observation {
  std::optional<api::Node> node;               ///< Absent when it, or its cluster, is gone.
  std::optional<ObservedContainer> container;  ///< Absent when it is gone.
  api::Host host;
  api::Machine machine;  ///< Filled only for a size that pins CPUs or gives swap.
  api::KubeletState kubelet;
  api::Originals originals;
  bool policy = false;  ///< Whether the admission policy is at work in the Node's cluster.
  std::string owner;    ///< The identity of this management cluster.
};

/// Refuses a Node that carries the mark of another management cluster.
api::Judged<> checkOwner(const api::Node& node, const std::string& owner);

/// Refuses a size that this host, engine, kubelet or cluster cannot give.
api::Judged<> checkSupport(const api::Size& size, const Observation& seen);

/// Refuses limits whose cgroup controller the engine lacks.
api::Judged<> checkControllers(const api::Limits& limits, const api::Host& host);

/// Refuses CPUs that the machine lacks.
api::Judged<> checkCpusExist(const api::CpuSet& cpus, const api::Machine& machine);

}  // namespace nodefit::plan
