#pragma once

#include "reconcile/environment.h"
#include "reconcile/pool_observer.h"

namespace nodefit::controller {

/// Makes the worker that a Machine stands for, watches it, and removes it. All that it knows of a Machine is
/// in its status. Safe from many threads, each with another name.
class MachineReconciler {
 public:
  MachineReconciler(Environment environment, Process& process, Recorder& recorder)
      : environment_(std::move(environment)), process_(process), recorder_(recorder) {}

  Result<Requeue> reconcile(const std::string& name);

 private:
  class Pass;

  const Environment environment_;
  Process& process_;
  Recorder& recorder_;
  ModelKubelet modelKubelet_{kModelProbeLifetime, [this] { return process_.now(); }};
};

}  // namespace nodefit::controller
