#pragma once

#include "enforcer.h"

namespace nodefit::agent {

/// Makes a node run out of pids as a machine does. It keeps the kubelet's count up to date, and gives the pods what the
/// node's daemons leave.
class Pids final : public Enforcer {
 public:
  using Enforcer::Enforcer;

  [[nodiscard]] std::string_view name() const override { return "pids"; }
  [[nodiscard]] bool isWanted(const Wanted& wanted) const override { return wanted.settings.pids.has_value(); }
  Result<> apply(const Wanted& wanted) override;
  /// The kubelet restarts to lose this limit, and then sizes its pods' cgroup anew.
  Result<> remove(const Wanted& /*wanted*/) override { return {}; }
  bool readBack(const Wanted& wanted, api::KubeletState& state) override;
  [[nodiscard]] bool needsRefreshing(const api::KubeletSettings& settings) const override {
    return settings.pids.has_value();
  }
};

/// Covers the two files from which a kubelet reads the limit and the count, for all who share this process's mounts.
/// With no limit, it removes what an earlier kubelet was shown.
Result<> showPids(const System& node, std::optional<api::Processes> limit);
/// Whether the kubelet was last shown that less than a fifth is free.
bool isShortOfPids(const Root& files);

}  // namespace nodefit::agent
