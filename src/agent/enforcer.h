#pragma once

#include "launcher.h"

namespace nodefit::agent {

/// What a node is to have, and when it is being given that.
struct Wanted {
  enum class Moment : std::uint8_t { KubeletKeepsRunning, KubeletWillRestart, KubeletIsStarting };

  api::KubeletSettings settings;
  api::KubeletSettings started;  ///< Those of the kubelet that runs once this change is over.
  Moment moment = Moment::KubeletKeepsRunning;
};

/// One thing that the agent enforces. It can be killed at any step, and `apply` or `remove` then finishes or undoes it.
class Enforcer {
 public:
  Enforcer(const System& node, Launcher& launcher) : node_(node), launcher_(launcher) {}
  virtual ~Enforcer() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual bool isWanted(const Wanted& wanted) const = 0;

  /// Finds out what would stop these changes of the agent's limits. It leaves nothing behind.
  virtual void preflight(const api::Limits& /*changes*/, api::Preflight& /*preflight*/) {}
  virtual Result<> apply(const Wanted& wanted) = 0;
  /// It needs no daemon of the node's to be up.
  virtual Result<> remove(const Wanted& wanted) = 0;
  /// Whether it is in place if it is wanted, and gone if it is not. Adds what the kernel has to the state.
  virtual bool readBack(const Wanted& wanted, api::KubeletState& state) = 0;

  /// Whether it must be refreshed for as long as it is wanted. Our daemon does that every two seconds.
  [[nodiscard]] virtual bool needsRefreshing(const api::KubeletSettings& /*settings*/) const { return false; }
  virtual Result<> refresh(const Wanted& wanted) { return apply(wanted); }
  /// Adds its limit, and how much of that is in use. The rest of the sample spans the time until `endSample`.
  virtual void beginSample(const api::KubeletSettings& /*settings*/, api::Sample& /*sample*/) {}
  virtual void endSample(api::Sample& /*sample*/) {}

 protected:
  System node_;
  Root& files_ = node_.files;
  Launcher& launcher_;
};

using Enforcers = std::vector<std::unique_ptr<Enforcer>>;

/// All of them, in the order in which they are applied.
Enforcers enforcersOf(const System& node, Launcher& launcher);

/// Applies or removes each, and starts or stops our daemon. One that fails does not stop another. Gives their errors by
/// their names.
StringMap enforceAll(const System& node, Launcher& launcher, const Wanted& wanted);

/// Fills in `drifted`, and all else that the enforcers know, of a state that has its settings.
void readBackAll(const System& node, Launcher& launcher, api::KubeletState& state);

Result<> stopDaemon(const System& node);

}  // namespace nodefit::agent
