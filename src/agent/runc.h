#pragma once

#include "enforcer.h"

namespace nodefit::agent {

/// In front of runc, the agent gives each new container the pod view and the right OOM score. containerd's base
/// specification could carry the view too, but would need a restart of containerd at every resize.
class RuncShim final : public Enforcer {
 public:
  using Enforcer::Enforcer;

  [[nodiscard]] std::string_view name() const override { return "runc"; }
  [[nodiscard]] bool isWanted(const Wanted& wanted) const override;
  Result<> apply(const Wanted& wanted) override;
  Result<> remove(const Wanted& wanted) override;
  bool readBack(const Wanted& wanted, api::KubeletState& state) override;

 private:
  /// Why containers do not start through the runc that we know. Empty if they do.
  [[nodiscard]] std::string obstacle() const;

  const RuntimePaths runtime_ = launcher_.runtime();
};

/// Does our part of one command of runc's, before the real one runs.
Result<> beforeRunc(Root& files, const Words& arguments);

}  // namespace nodefit::agent
