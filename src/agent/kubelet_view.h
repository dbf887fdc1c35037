#pragma once

#include "enforcer.h"

namespace nodefit::agent {

/// Makes the stats, the pods' cgroup and eviction follow the settings under a kubelet that keeps running. One that
/// starts is shown its size by its launcher.
class KubeletView final : public Enforcer {
 public:
  using Enforcer::Enforcer;

  [[nodiscard]] std::string_view name() const override { return "kubelet"; }
  [[nodiscard]] bool isWanted(const Wanted& wanted) const override { return !wanted.settings.forKubelet().empty(); }
  Result<> apply(const Wanted& wanted) override;
  Result<> remove(const Wanted& wanted) override { return apply(wanted); }
  bool readBack(const Wanted& wanted, api::KubeletState& state) override;
  [[nodiscard]] bool needsRefreshing(const api::KubeletSettings& settings) const override {
    return launcher_.needsDaemon(settings);
  }
};

}  // namespace nodefit::agent
