#include "operator/profile_reconciler.h"

#include <nlohmann/json.hpp>

#include <atomic>

#include "nodefit/telemetry/log.h"
#include "operator/resources.h"

namespace nodefit::controller {
namespace {

/// Mere progress is written at most this often. A quick change thus costs one status write, and a slow one a few.
constexpr Duration kProgressPeriod{400};
/// A cluster that has yet to be listed, or a container that could not be asked for its CPUs, sends no event.
constexpr Duration kUnsettledPeriod = std::chrono::seconds(2);

bool needsWrite(const plan::Ruling& ruling) {
  const auto& existing = ruling.existing;
  return !existing || existing->assignment != ruling.assignment || (ruling.reclaim && existing->meta.hasFinalizer()) ||
         (ruling.release && !existing->meta.deletedAt);
}

}  // namespace

Result<kube::Requeue> ProfileReconciler::reconcile() {
  const plan::Fleet fleet = world_.fleet(TRY(profilesWithFinalizers()));
  const plan::Decision decision = plan::decide(fleet);
  Result<> outcome = writeBindings(decision);

  std::erase_if(progressDueAt_, [this](const auto& entry) { return !world_.profiles.find(entry.first); });
  kube::Requeue again;
  for (const auto& profile : fleet.profiles) {
    const Result<kube::Requeue> reported = report(*profile, plan::summarize(*profile, fleet, decision));
    if (!reported) outcome = std::unexpected(reported.error());
    if (const kube::Requeue delay = reported.value_or(std::nullopt)) again = std::min(*delay, again.value_or(*delay));
  }
  TRY(outcome);
  return again;
}

Result<plan::Snapshot<api::Profile>> ProfileReconciler::profilesWithFinalizers() {
  plan::Snapshot<api::Profile> profiles = world_.profiles.all();
  for (auto& profile : profiles) {
    if (profile->meta.deletedAt || profile->meta.hasFinalizer()) continue;
    profile = TRY(patch(*profile, "", api::finalizerPatch(profile->meta, true)));
  }
  return profiles;
}

Result<> ProfileReconciler::writeBindings(const plan::Decision& decision) {
  std::vector<const std::pair<const std::string, plan::Ruling>*> pending;
  for (const auto& entry : decision.rulings) {
    if (needsWrite(entry.second)) pending.push_back(&entry);
  }
  std::vector<Result<>> results(pending.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < pending.size(); i = next++) {
      results[i] = writeBinding(pending[i]->first, pending[i]->second);
    }
  };
  {
    std::vector<std::jthread> writers;
    while (std::ssize(writers) + 1 < std::min<std::ptrdiff_t>(parallelWrites_, std::ssize(pending))) {
      writers.emplace_back(work);
    }
    work();
  }
  for (const Result<>& result : results) TRY(result);
  return {};
}

Result<> ProfileReconciler::writeBinding(const std::string& name, const plan::Ruling& ruling) {
  const Json spec = api::encodeAssignment(ruling.assignment);
  const auto& existing = ruling.existing;
  if (!existing) {
    TRY(world_.bindings.remember(
        world_.client.create(kBindings, {{"apiVersion", api::kApiVersion},
                                         {"kind", kBindingKind},
                                         {"metadata", {{"name", name}, {"finalizers", {api::kFinalizer}}}},
                                         {"spec", spec}})));
    return {};
  }
  if (ruling.reclaim) {
    TRY(world_.bindings.remember(
        world_.client.patch(kBindings.item(name), api::finalizerPatch(existing->meta, false))));
    return {};
  }
  if (existing->assignment != ruling.assignment) {
    const Json change = mergePatchBetween(api::encodeAssignment(existing->assignment), spec);
    TRY(world_.bindings.remember(
        world_.client.patch(kBindings.item(name), {{"metadata", {{"uid", existing->meta.uid}}}, {"spec", change}})));
  }
  if (!ruling.release || existing->meta.deletedAt) return {};
  if (!existing->meta.hasFinalizer()) return fail(ErrorKind::Conflict, "binding {} is waiting for its finalizer", name);
  const Result<Value> deleted = world_.client.remove(kBindings.item(name), existing->meta.uid);
  if (!failedWith(deleted, ErrorKind::NotFound)) TRY(world_.bindings.remember(deleted));
  return {};
}

Result<kube::Requeue> ProfileReconciler::report(const api::Profile& profile, const plan::Summary& summary) {
  const api::Meta& meta = profile.meta;
  const api::Verdict& verdict = summary.verdict;
  if (meta.deletedAt && !meta.hasFinalizer()) return std::nullopt;
  if (meta.deletedAt && !summary.hasBindings) {
    TRY(patch(profile, "", api::finalizerPatch(meta, false)));
    log::info("released a deleted profile", {{"profile", meta.name}});
    return std::nullopt;
  }
  const bool progressing = verdict.reason == api::Reason::Progressing;
  const bool unsettled = progressing || verdict.reason == api::Reason::RuntimeUnavailable ||
                         verdict.reason == api::Reason::ClusterUnreachable;
  const kube::Requeue again = unsettled ? kube::Requeue(kUnsettledPeriod) : std::nullopt;
  const bool current = profile.conditions.say(meta.generation, verdict) && profile.nodes == summary.nodes;
  if (progressing && !current) {
    const auto dueAt = progressDueAt_.try_emplace(meta.name, Clock::now() + kProgressPeriod).first->second;
    if (Clock::now() < dueAt) return std::chrono::ceil<Duration>(dueAt - Clock::now());
  }
  progressDueAt_.erase(meta.name);
  if (current) return again;

  Json status = api::encodeConditions(profile.conditions, meta.generation, verdict, std::chrono::system_clock::now());
  status.update(
      {{"matchedNodes", summary.nodes.matched}, {"wonNodes", summary.nodes.won}, {"readyNodes", summary.nodes.ready}});
  TRY(patch(profile, "status", {{"metadata", {{"uid", meta.uid}}}, {"status", status}}));
  if (!progressing && !profile.conditions.say(meta.generation, verdict)) {
    const std::string reason(api::nameOf(verdict.reason));
    log::info(verdict.message, {{"profile", meta.name}, {"reason", reason}});
    events_.record({std::string(api::kApiVersion), std::string(api::kProfileKind), meta.name, meta.uid,
                    api::isFault(verdict.reason), reason, verdict.message});
  }
  return again;
}

Result<std::shared_ptr<const api::Profile>> ProfileReconciler::patch(const api::Profile& profile,
                                                                     std::string_view subresource, const Json& body) {
  const Result<Value> reply = world_.client.patch(kProfiles.item(profile.meta.name, subresource), body);
  if (failedWith(reply, ErrorKind::NotFound)) {
    return fail(ErrorKind::Conflict, "profile {} has been deleted", profile.meta.name);
  }
  return world_.profiles.remember(reply);
}

}  // namespace nodefit::controller
