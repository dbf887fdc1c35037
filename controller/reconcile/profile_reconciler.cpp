#include "reconcile/profile_reconciler.h"

#include <algorithm>
#include <ranges>

#include "reconcile/observer.h"
#include "reconcile/parallel.h"

namespace nodefit::controller {
namespace {

/// Mere progress is written at most this often. A quick change thus costs one status write, and a slow one a few.
constexpr Duration kProgressPeriod{400};
/// A cluster that has yet to be listed, or a container that could not be asked for its CPUs, sends no event.
constexpr Duration kUnsettledPeriod = std::chrono::seconds(2);
constexpr Duration kUnplacedPeriod = std::chrono::seconds(30);

bool needsWrite(const plan::DesiredBinding& desired) {
  return !desired.existing || !desired.isMetBy(*desired.existing);
}

bool wantsTolerations(const api::Profile& profile) {
  const bool asks = profile.object["metadata"]["labels"][api::kTolerationsLabel].text() == "true";
  return asks && !profile.meta.deletedAt && !profile.spec.kubeConfig;
}

}  // namespace

Result<Requeue> ProfileReconciler::reconcile() {
  TRY(process_.checkLease());
  TRY(refreshBindingsInDoubt());
  const plan::Fleet fleet = observeFleet(environment_, TRY(profilesWithFinalizers()));
  const auto decision = std::make_shared<const plan::Decision>(plan::decide(fleet));
  decisions_.publish(fleet.profiles, decision);
  Result<> outcome = writeBindings(*decision);

  std::erase_if(progressDueAt_, [&fleet](const auto& entry) { return !fleet.clusterOfProfile.contains(entry.first); });
  // Another node's worse fault may hide this one from its profile's condition.
  const auto isUnplaced = [](const auto& entry) { return !entry.second; };
  Requeue again = std::ranges::any_of(fleet.placements, isUnplaced) ? Requeue(kUnplacedPeriod) : std::nullopt;
  const api::Checked<> tolerations = ensureTolerations(fleet.profiles);
  for (const auto& profile : fleet.profiles) {
    plan::Summary summary = plan::summarize(*profile, fleet, *decision);
    if (!tolerations && wantsTolerations(*profile) && api::isReady(summary.condition.reason)) {
      summary.condition = tolerations.error();
    }
    const Result<Requeue> reported = report(*profile, summary);
    if (!reported) outcome = std::unexpected(reported.error());
    if (const Requeue delay = reported.value_or(std::nullopt)) again = std::min(*delay, again.value_or(*delay));
  }
  TRY(outcome);
  return again;
}

Result<plan::Snapshot<api::Profile>> ProfileReconciler::profilesWithFinalizers() {
  plan::Snapshot<api::Profile> profiles = environment_.profiles.all();
  for (auto& profile : profiles) {
    if (profile->meta.deletedAt || profile->meta.hasFinalizer()) continue;
    profile = TRY(environment_.profiles.setFinalizer(*profile, true));
  }
  return profiles;
}

api::Checked<> ProfileReconciler::ensureTolerations(const plan::Snapshot<api::Profile>& profiles) {
  std::vector<api::Meta> owners;
  std::set<std::string> uids;
  for (const auto& profile : profiles | std::views::filter([](const auto& one) { return wantsTolerations(*one); })) {
    owners.push_back(profile->meta);
    uids.insert(profile->meta.uid);
  }
  if (uids.empty() || uids == tolerationsAreFor_) return {};
  const std::shared_ptr<Cluster> cluster = TRY(environment_.clusters.resolve(std::nullopt));
  if (!TRY(api::withReason(api::Reason::ClusterUnreachable, cluster->ensureTolerations(owners)))) {
    return api::refuse(api::Reason::Progressing, "the API server is loading the policy that adds tolerations");
  }
  tolerationsAreFor_ = uids;
  return {};
}

/// A write that failed may have been stored all the same. Until that is known, its CPUs and its share would look free.
Result<> ProfileReconciler::refreshBindingsInDoubt() {
  while (!bindingsInDoubt_.empty()) {
    TRY(environment_.bindings.refresh(*bindingsInDoubt_.begin()));
    bindingsInDoubt_.erase(bindingsInDoubt_.begin());
  }
  return {};
}

Result<> ProfileReconciler::writeBindings(const plan::Decision& decision) {
  std::vector<const std::pair<const std::string, plan::DesiredBinding>*> pending;
  for (const auto& entry : decision.bindings) {
    if (needsWrite(entry.second)) pending.push_back(&entry);
  }
  std::vector<Result<>> results(pending.size());
  forEachInParallel(pending.size(), parallelWrites_,
                    [&](std::size_t i) { results[i] = writeBinding(pending[i]->first, pending[i]->second); });
  for (std::size_t i = 0; i < pending.size(); ++i) {
    if (!results[i]) bindingsInDoubt_.insert(pending[i]->first);
  }
  for (const Result<>& result : results) TRY(result);
  return {};
}

Result<> ProfileReconciler::writeBinding(const std::string& name, const plan::DesiredBinding& desired) {
  TRY(process_.checkLease());
  Store<api::Binding>& store = environment_.bindings;
  if (!desired.existing) {
    TRY(store.create({.meta = {name}, .assignment = desired.assignment}));
    return {};
  }
  const api::Binding& existing = *desired.existing;
  if (existing.assignment != desired.assignment) {
    TRY(store.update({.meta = existing.meta, .assignment = desired.assignment}, Part::Assignment));
  }
  if (!desired.release || existing.meta.deletedAt) return {};
  if (!existing.meta.hasFinalizer()) return fail(ErrorKind::Conflict, "binding {} is waiting for its finalizer", name);
  return store.remove(existing);
}

Result<Requeue> ProfileReconciler::report(const api::Profile& profile, const plan::Summary& summary) {
  TRY(process_.checkLease());
  const api::Meta& meta = profile.meta;
  const api::Condition& condition = summary.condition;
  if (meta.deletedAt && !meta.hasFinalizer()) return std::nullopt;
  if (meta.deletedAt && !summary.hasBindings) {
    TRY(environment_.profiles.setFinalizer(profile, false));
    return std::nullopt;
  }
  const bool progressing = api::isInProgress(condition.reason);
  const Requeue again = api::isTransient(condition.reason) ? Requeue(kUnsettledPeriod) : std::nullopt;
  const bool isNews = !profile.conditions.say(meta.generation, condition);
  const bool current = !isNews && profile.nodes == summary.nodes;
  if (progressing && !current) {
    const Time now = process_.now();
    const Time dueAt = progressDueAt_.try_emplace(meta.name, now + kProgressPeriod).first->second;
    if (now < dueAt) return std::chrono::ceil<Duration>(dueAt - now);
  }
  progressDueAt_.erase(meta.name);
  if (current) return again;

  api::Profile next{.meta = meta, .conditions = profile.conditions, .nodes = summary.nodes};
  next.conditions.set(meta.generation, condition);
  TRY(environment_.profiles.update(next, Part::Status));
  if (isNews && !progressing) {
    recorder_.event(profile,
                    {api::isFault(condition.reason), std::string(api::nameOf(condition.reason)), condition.message});
  }
  return again;
}

}  // namespace nodefit::controller
