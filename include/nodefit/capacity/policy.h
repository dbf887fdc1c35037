#pragma once

#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "nodefit/api/profile.h"
#include "nodefit/kube/client.h"

namespace nodefit::capacity {

inline constexpr const char* kPolicyName = "nodefit-hold-capacity";
inline constexpr const char* kTolerationsPolicyName = "nodefit-tolerate-resources";

/// The API version at which a cluster serves MutatingAdmissionPolicy, or "" if it does not.
Result<std::string> servedPolicyVersion(kube::Client& client);

/// Whether `PolicyKeeper::ensure` can be expected to succeed. Changes nothing.
Result<bool> policyCanBeHad(kube::Client& client);

/// Both of ours.
Result<> removePolicies(kube::Client& client);

/// Installs the policy that adds tolerations, which the garbage collector deletes with the last of these profiles.
/// Returns whether the API server must have loaded it by now. A cluster that serves no policy gets none.
Result<bool> ensureTolerations(kube::Client& client, const std::vector<api::Meta>& owners);

/// Keeps the admission policy installed in one cluster. Safe from any thread.
class PolicyKeeper {
 public:
  explicit PolicyKeeper(kube::Client& client) : client_(client) {}

  /// Whether the policy is at work, after installing or fixing it if need be. A new policy is tried out with a dry
  /// run on `nodeName`. The answer is remembered: a yes until `distrust`, and a no for a minute.
  Result<bool> ensure(const std::string& nodeName);
  /// Installs the policy and does not wait for it, so that the API server loads it while other work goes on. A failure
  /// is left for `ensure` to meet again.
  void installAhead();
  /// Call when a Node's resources were reset, which a working policy would have prevented.
  void distrust();

 private:
  Result<bool> establish(const std::string& nodeName);
  Result<bool> awaitEffect(const std::string& nodeName);

  kube::Client& client_;
  std::mutex mutex_;
  std::optional<Clock::time_point> awaitedSince_;
  bool working_ = false;
  bool distrusted_ = false;
  Clock::time_point validUntil_ = Clock::time_point::min();
};

}  // namespace nodefit::capacity
