#pragma once

#include <map>
#include <string>

#include "nodefit/kube/controller.h"
#include "nodefit/kube/events.h"
#include "operator/world.h"

namespace nodefit::controller {

/// Decides which profile wins each node and which CPUs it gets, writes the bindings, and sums them up in each
/// profile's status. Runs on one thread, which is what keeps CPU slices apart.
class ProfileReconciler {
 public:
  ProfileReconciler(World& world, kube::EventRecorder& events, int parallelWrites)
      : world_(world), events_(events), parallelWrites_(parallelWrites) {}

  Result<kube::Requeue> reconcile();

 private:
  Result<plan::Snapshot<api::Profile>> profilesWithFinalizers();
  Result<> writeBindings(const plan::Decision& decision);
  Result<> writeBinding(const std::string& name, const plan::Ruling& ruling);
  Result<kube::Requeue> report(const api::Profile& profile, const plan::Summary& summary);
  Result<std::shared_ptr<const api::Profile>> patch(const api::Profile& profile, std::string_view subresource,
                                                    const Json& body);

  World& world_;
  kube::EventRecorder& events_;
  const int parallelWrites_;
  std::map<std::string, Clock::time_point> progressDueAt_;
};

}  // namespace nodefit::controller
