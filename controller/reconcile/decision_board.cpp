#include "reconcile/decision_board.h"

namespace nodefit::controller {

DecisionBoard::Versions DecisionBoard::versionsOf(const plan::Snapshot<api::Profile>& profiles) {
  Versions versions;
  for (const auto& profile : profiles) {
    versions.emplace_back(profile->meta.uid, profile->meta.generation, profile->meta.deletedAt.has_value());
  }
  return versions;
}

void DecisionBoard::publish(const plan::Snapshot<api::Profile>& profiles,
                            std::shared_ptr<const plan::Decision> decision) {
  std::unique_lock lock(mutex_);
  decidedFrom_ = versionsOf(profiles);
  decision_ = std::move(decision);
  const std::set<std::string> waiting = std::exchange(turnedAway_, {});
  lock.unlock();
  for (const std::string& name : waiting) wake_(name);
}

bool DecisionBoard::admits(const api::Binding& binding, const plan::Snapshot<api::Profile>& profiles,
                           bool clusterAnswers) {
  const std::scoped_lock lock(mutex_);
  const std::string& name = binding.meta.name;
  const bool isDecided = decision_ && decidedFrom_ == versionsOf(profiles) && decision_->bindings.contains(name);
  if (isDecided) {
    const plan::DesiredBinding& desired = decision_->bindings.at(name);
    const bool isOutdated = clusterAnswers && !desired.clusterWasSeen;
    if (desired.isMetBy(binding) && !isOutdated) return true;
  }
  turnedAway_.insert(name);
  return false;
}

}  // namespace nodefit::controller
