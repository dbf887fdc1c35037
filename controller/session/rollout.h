#pragma once

#include "change/transaction.h"
#include "nodefit/plan/edit/progress.h"
#include "nodefit/plan/node/health.h"
#include "operator/manager.h"
#include "output/progress.h"
#include "session/one_shot.h"
#include "session/pool_rollout.h"

namespace nodefit::commands {

/// Follows the profiles, the nodes and the pools of a command that has stored its change, and reports on them.
class Rollout {
 public:
  Rollout(controller::Manager& manager, const plan::Edit& edit, const controller::Transaction& transaction, bool force);

  /// Prints what is new, and says whether everything has come to rest.
  bool poll(const HasReported& hasReported);
  [[nodiscard]] std::vector<std::string> bindingNames() const;
  /// Prints each sized node, and what it has left for more pods.
  void sayNodes();
  /// Prints a last line for what is in order, and returns one for each thing that is not.
  [[nodiscard]] std::vector<std::string> conclude() const;

 private:
  /// Of what a binding's status says.
  enum class Age : std::uint8_t { Unknown, Fresh, Final };

  /// Of a restored node.
  struct ReadBack {
    Time firstAt;
    Time nextAt;
  };

  /// A profile as it is now, or why it is no longer the one that was stored.
  [[nodiscard]] Result<controller::ProfilePointer> current(const api::Profile& stored) const;
  [[nodiscard]] plan::NodeProgress progressOf(const controller::NodePreview& node) const;
  [[nodiscard]] bool deletionsAreOver() const;
  bool isAtRest(const api::Profile& profile);
  void report(const controller::NodePreview& node, const plan::NodeProgress& progress, Age age);
  [[nodiscard]] plan::RestoreFault faultAfterRestore(const api::Binding& binding) const;
  bool trySayRestored(const api::Binding& binding, Age age);
  void sayCommitments() const;
  void noteCaveat(const api::Binding& binding);
  void concludeProfile(const api::Profile& stored, std::vector<std::string>& failures) const;

  controller::Manager& manager_;
  const std::vector<controller::NodePreview>& nodes_;
  const bool force_;
  const bool deletesAll_;
  std::vector<api::Profile> subjects_;
  std::vector<std::string> deleted_;
  std::set<std::string> restored_;
  std::map<std::string, ReadBack> readBacks_;
  std::size_t faultyRestores_ = 0;
  StringMap caveats_;
  Progress progress_;
  PoolRollout pools_;
};

}  // namespace nodefit::commands
