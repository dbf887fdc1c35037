#pragma once

#include "enforcer.h"

namespace nodefit::agent {

/// A node's own disk. Its files move only while the node starts, so this enforces the hooks that make systemd run
/// `arrangeDisk` before containerd. They have a copy of the agent to themselves, because they must outlast the rest of
/// our files until the node has started once more. Images are pinned for as long as the hooks are there.
class Disk final : public Enforcer {
 public:
  using Enforcer::Enforcer;

  [[nodiscard]] std::string_view name() const override { return api::kDiskEnforcer; }
  [[nodiscard]] bool isWanted(const Wanted& wanted) const override { return wanted.settings.limits.disk.has_value(); }
  void preflight(const api::Limits& changes, api::Preflight& preflight) override;
  Result<> apply(const Wanted& wanted) override;
  /// Hooks that are still needed remove themselves when containerd next starts.
  Result<> remove(const Wanted& wanted) override;
  bool readBack(const Wanted& wanted, api::KubeletState& state) override;
  [[nodiscard]] bool needsRefreshing(const api::KubeletSettings& settings) const override {
    return settings.limits.disk.has_value();
  }
  Result<> refresh(const Wanted& wanted) override;
  void beginSample(const api::KubeletSettings& settings, api::Sample& sample) override;

 private:
  Result<> installHooks();
  Result<> removeHooks();
  [[nodiscard]] bool hasHooks() const;
  [[nodiscard]] bool isBeingArranged() const;
  [[nodiscard]] std::string obstacle() const;
};

}  // namespace nodefit::agent
