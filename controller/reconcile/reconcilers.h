#pragma once

#include <array>
#include <functional>

#include "reconcile/binding_reconciler.h"
#include "reconcile/machine_reconciler.h"
#include "reconcile/pool_reconciler.h"
#include "reconcile/profile_reconciler.h"

/// The list of reconcilers, and the changes that wake each. The operator and the simulator both run what is listed
/// here, so a new reconciler is added in this file and its .cpp alone.
namespace nodefit::controller {

inline constexpr std::string_view kProfileLoop = "noderesourceprofile";
inline constexpr std::string_view kBindingLoop = "noderesourcebinding";
inline constexpr std::string_view kPoolLoop = "machineset";
inline constexpr std::string_view kMachineLoop = "machine";
/// Profiles compete for nodes and CPUs, so they are all reconciled together, under one key. So are pools.
inline constexpr const char* kAllObjects = "all";

/// Puts a key into the queue of one loop.
using Enqueue = std::function<void(std::string_view loop, const std::string& key)>;

/// The reconcilers of one process.
struct Reconcilers {
  Reconcilers(const Environment& environment, Process& process, Recorder& recorder, const Enqueue& enqueue,
              int parallelWrites, std::size_t parallelRestarts);

  DecisionBoard decisions;
  ProfileReconciler profiles;
  BindingReconciler bindings;
  PoolReconciler pools;
  MachineReconciler machines;
};

/// One reconciler, which has a work queue of its own.
struct Loop {
  std::string_view name;  ///< In logs and metrics.
  bool hasManyKeys;       ///< Otherwise it needs one worker.
  Result<Requeue> (*reconcile)(Reconcilers&, const std::string& key);
};

inline constexpr std::array kLoops{
    Loop{kProfileLoop, false, [](Reconcilers& all, const std::string& /*key*/) { return all.profiles.reconcile(); }},
    Loop{kBindingLoop, true, [](Reconcilers& all, const std::string& key) { return all.bindings.reconcile(key); }},
    Loop{kPoolLoop, false, [](Reconcilers& all, const std::string& /*key*/) { return all.pools.reconcile(); }},
    Loop{kMachineLoop, true, [](Reconcilers& all, const std::string& key) { return all.machines.reconcile(key); }},
};

/// Turns what the watches report into keys for the loops.
class Triggers {
 public:
  Triggers(const Store<api::Binding>& bindings, const Store<api::Machine>& machines, Enqueue enqueue)
      : bindings_(bindings), machines_(machines), enqueue_(std::move(enqueue)) {}

  void onProfile() const;
  void onPool() const;
  void onMachine(const api::Machine* machine) const;
  void onBinding(const api::Binding* before, const api::Binding* after) const;
  void onNode(const std::string& clusterId, const std::string& nodeName) const;
  void onContainer(const std::string& name, const std::string& id) const;
  /// A cluster or an engine has come or gone, so anything may have changed.
  void onAnything() const;

 private:
  void wakeMachineOf(const std::string& nodeName) const;

  const Store<api::Binding>& bindings_;
  const Store<api::Machine>& machines_;
  const Enqueue enqueue_;
};

}  // namespace nodefit::controller
