#pragma once

#include "reconcile/environment.h"

namespace nodefit::controller {

/// Makes the worker that a Machine stands for, watches it, and removes it. It remembers nothing between two
/// reconciles. Safe from many threads, each with another name.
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
};

}  // namespace nodefit::controller
