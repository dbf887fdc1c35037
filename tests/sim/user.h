#pragma once

#include "change/transaction.h"
#include "command_checks.h"
#include "simulation.h"

namespace nodefit::sim {

/// Somebody who types `set`, `undo` and `redo` beside the operator, kills them halfway, and edits their profiles with
/// kubectl. The commands are the real ones, from the edit to the last write.
class User {
 public:
  explicit User(Simulation& simulation) : simulation_(simulation) {}

  void act();

 private:
  struct Command;

  void set(Command& command);
  void undo(Command& command) { replay(command, "undo", done_, undone_); }
  void redo(Command& command) { replay(command, "redo", undone_, done_); }
  void replay(Command& command, const std::string& word, std::vector<Step>& from, std::vector<Step>& onto);
  void editWithKubectl(Command& command);
  /// Returns false if the command stops before it has changed anything.
  bool begin(Command& command, const plan::Edit& edit);
  void carryOut(Command& command, const plan::Edit& edit);

  Simulation& simulation_;
  Model& model_ = simulation_.model;
  Dice& dice_ = simulation_.dice;
  // What the user expects, kept apart from the journal.
  Specs expected_;  ///< The profiles of `set`, once every command has been finished.
  std::vector<Step> done_;
  std::vector<Step> undone_;  ///< Reversed, so that either list's last step is taken back alike.
  std::string killed_;        ///< The last command, if it was not seen through.
};

}  // namespace nodefit::sim
