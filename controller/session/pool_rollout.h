#pragma once

#include "change/pool_preview.h"
#include "operator/manager.h"
#include "output/progress.h"

namespace nodefit::commands {

/// Follows the pools of a command that has stored its change, and reports on their workers.
class PoolRollout {
 public:
  enum class State : std::uint8_t { UnderWay, Done, Failed };

  PoolRollout(controller::Manager& manager, const std::vector<controller::PoolPreview>& pools);

  /// Prints what is new.
  State poll();
  /// Prints a last line for each pool that is in order, and returns one for each that is not.
  [[nodiscard]] std::vector<std::string> conclude() const;

 private:
  [[nodiscard]] api::Condition conditionOf(const controller::PoolPreview& followed) const;
  void report(const api::Machine& machine);

  controller::Manager& manager_;
  const std::vector<controller::PoolPreview>& pools_;
  std::set<std::string> settled_;   ///< The UIDs of the Machines that are not news.
  std::set<std::string> removing_;  ///< The names of those whose end has yet to be told.
  Progress progress_;
};

}  // namespace nodefit::commands
