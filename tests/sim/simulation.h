#pragma once

#include "operator_process.h"

namespace nodefit::sim {

/// A model, and an operator that is started again whenever it has died.
class Simulation {
 public:
  explicit Simulation(std::uint64_t seed);

  /// Does at most this many reconciles, and returns how many there were.
  int work(int most, bool deliverEverything);
  /// Lets time pass, with only the operator's own events and timers to drive it, until it writes no more.
  void settle();
  void reportStatuses();
  void setClusterOut(bool out);
  /// As `nodefit delete --all` does it.
  void deleteEverything();

  Model model;
  Dice dice;
  Calls calls{model, dice};
  std::unique_ptr<OperatorProcess> process;

 private:
  void runUntilQuiet();
  void workUntilIdle();
};

}  // namespace nodefit::sim
