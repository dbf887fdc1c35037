#pragma once

#include "enforcer.h"

namespace nodefit::agent {

/// podView: Node. Each new container gets the node's meminfo, and is lent the node's size for the limits that it lacks.
class PodView final : public Enforcer {
 public:
  using Enforcer::Enforcer;

  [[nodiscard]] std::string_view name() const override { return "podView"; }
  [[nodiscard]] bool isWanted(const Wanted& wanted) const override { return wanted.settings.podView; }
  Result<> apply(const Wanted& wanted) override;
  Result<> remove(const Wanted& wanted) override;
  bool readBack(const Wanted& wanted, api::KubeletState& state) override;
  [[nodiscard]] bool needsRefreshing(const api::KubeletSettings& settings) const override { return settings.podView; }

 private:
  Result<> updateLentLimits(const api::KubeletSettings& settings);
};

/// Adds the view to a container's runtime specification. False while the view is off.
bool addPodView(const Root& files, Json& specification);

/// For a container that has been created, and whose program has not started yet.
Result<> lendLimitsTo(Root& files, const std::string& containerId, const api::KubeletSettings& settings);

}  // namespace nodefit::agent
