#pragma once

#include "enforcer.h"

namespace nodefit::agent {

/// Holds the node's link to a rate. What leaves passes a token bucket on the link. What arrives is led through a
/// device of ours, since only what a device sends can be queued.
class Link final : public Enforcer {
 public:
  using Enforcer::Enforcer;

  [[nodiscard]] std::string_view name() const override { return "link"; }
  [[nodiscard]] bool isWanted(const Wanted& wanted) const override;
  void preflight(const api::Limits& changes, api::Preflight& preflight) override;
  Result<> apply(const Wanted& wanted) override;
  Result<> remove(const Wanted& wanted) override;
  bool readBack(const Wanted& wanted, api::KubeletState& state) override;
  void beginSample(const api::KubeletSettings& settings, api::Sample& sample) override;
  void endSample(api::Sample& sample) override;

 private:
  struct Traffic {
    WallTime at;
    std::int64_t received = 0;
    std::int64_t sent = 0;
  };
  [[nodiscard]] Traffic traffic() const;

  Traffic atStartOfSample_;
};

}  // namespace nodefit::agent
