#include "operator_process.h"

#include <algorithm>

#include "invariants.h"

namespace nodefit::sim {

OperatorProcess::OperatorProcess(Model& model, Calls& calls, Dice& dice)
    : ModelProcess(model),
      dice_(dice),
      client_(model, calls, enqueue_),
      engines_(model, calls, this),
      provisioner_(model, calls) {
  model.engineEvents.clear();
  client_.triggers.onAnything();
}

bool OperatorProcess::holdsLease() const {
  if (model_.apiServerAnswers()) lastRenewal_ = model_.now;
  return model_.now - lastRenewal_ < std::chrono::seconds(10);
}

void OperatorProcess::setClusterOut(bool out) {
  if (std::exchange(client_.clusterIsOut, out) == out) return;
  if (out && !clusterOutSince_) clusterOutSince_ = model_.now;
  client_.triggers.onAnything();
}

void OperatorProcess::concluded(const api::Binding& binding, const plan::Report& report,
                                const plan::Conclusion& conclusion) {
  if (!conclusion.restored) return;
  Machine& machine = model_.machines.at(binding.assignment.nodeName);
  if (!report.leftMarked) return;
  require(model_.now - clusterOutSince_.value_or(model_.now) >= std::chrono::seconds(30),
          "{} is left marked before its cluster has been out for 30 s", binding.meta.name);
  model_.reached.emplace("action: leave a Node marked");
  model_.tell(fmt::format("  {} is left marked", binding.meta.name));
  machine.overcommitted = true;
  model_.disturb(machine);
}

bool OperatorProcess::step(bool deliverEverything) {
  client_.deliver(dice_, deliverEverything);
  if (deliverEverything || dice_.oneIn(2)) {
    for (const std::string& name : std::exchange(model_.engineEvents, {})) {
      client_.triggers.onContainer(name, model_.machines.at(name).containerId);
    }
  }
  for (const auto& [key, dueAt] : timers_) {
    if (dueAt <= model_.now) ready_.insert(key);
  }
  // An outage has ended for the operator only once it has had the chance to notice.
  if (ready_.empty() && !client_.clusterIsOut) clusterOutSince_.reset();
  if (client_.isUpToDate()) catchUp(model_);
  return reconcileAny();
}

void OperatorProcess::overlap() {
  if (running_.size() == 1 && reconcileAny()) model_.reached.emplace("fault: reconciles overlap");
}

bool OperatorProcess::reconcileAny() {
  std::vector<Key> free;
  std::ranges::set_difference(ready_, running_, std::back_inserter(free));
  if (free.empty()) return false;
  const Key key = free[dice_.below(free.size())];
  ready_.erase(key);
  timers_.erase(key);
  running_.insert(key);
  const auto* loop = std::ranges::find(controller::kLoops, key.first, &controller::Loop::name);
  const Result<Requeue> result = loop->reconcile(reconcilers_, key.second);
  running_.erase(key);
  if (result) backoffs_.erase(key);
  const Requeue again =
      result ? *result : backoffs_.try_emplace(key, Duration(5), std::chrono::seconds(15)).first->second.next();
  if (again) timers_[key] = model_.now + *again;
  return true;
}

}  // namespace nodefit::sim
