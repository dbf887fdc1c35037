#pragma once

#include "command_checks.h"
#include "commands/journal.h"
#include "simulation.h"

namespace nodefit::sim {

/// Somebody who types `set` and `undo` beside the operator, kills them halfway, and edits their profiles with kubectl.
class User {
 public:
  explicit User(Simulation& simulation) : simulation_(simulation) {}

  void act();

 private:
  void set();
  void undo();
  void editWithKubectl();
  /// Returns false if the command is killed before its last write.
  bool commit(const commands::Change& change);
  [[nodiscard]] plan::Decision decisionAfter(const commands::Change& change) const;
  [[nodiscard]] Declared declaredAfter(const commands::Change& change) const;

  Simulation& simulation_;
  Model& model_ = simulation_.model;
  Dice& dice_ = simulation_.dice;
  std::string journal_;
  Specs foundByLast_;
  std::set<std::string> writtenByLast_;
  bool editedSince_ = false;  ///< Whether kubectl has changed one of those.
};

}  // namespace nodefit::sim
