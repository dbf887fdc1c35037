#include "pool_history.h"

#include <algorithm>

#include "change/transaction.h"
#include "happenings.h"
#include "input/size_flags.h"
#include "invariants.h"
#include "nodefit/plan/edit/apply.h"
#include "nodefit/plan/edit/scale.h"
#include "nodefit/plan/edit/undo.h"
#include "pool_invariants.h"

namespace nodefit::sim {
namespace {

class PoolHistory {
 public:
  explicit PoolHistory(Simulation& simulation) : simulation_(simulation) {}

  void play() {
    model_.servesPolicy = !dice_.oneIn(3);
    buildKindCluster(model_, dice_.among({0, 0, 1}));
    if (dice_.oneIn(2)) storeTotal(8192);
    model_.totalHasChanged = false;
    simulation_.calls.meanwhile = [this] { meanwhile(); };
    simulation_.calls.faultOneIn = dice_.among<std::size_t>({25, 80, 1000});
    for (std::size_t steps = 5 + dice_.below(10); steps > 0; --steps) haveTrouble();

    model_.tell("-- the faults stop");
    simulation_.calls.faultOneIn = 0;
    settle();
    model_.tell("-- the budgets, the claims and the network are fixed");
    model_.joinsFail = model_.budgetForbids = false;
    model_.volumes.clear();
    for (auto& [name, machine] : model_.machines) {
      if (!machine.containerId.empty() && !machine.running && machine.hasJoined) startAgain(machine);
    }
    model_.now += std::chrono::minutes(20);
    settle();
    for (const auto& [name, pool] : model_.pools.objects) {
      const auto& [reason, message] = pool->conditions.ready;
      const bool lacksRoom =
          api::isInProgress(reason) || reason == api::Reason::InvalidSpec || reason == api::Reason::ShrinkBlocked;
      require(api::isReady(reason) || lacksRoom, "pool {} stays {}: {}", name, api::nameOf(reason), message);
    }
    model_.tell("-- everything is deleted");
    for (const auto& [name, pool] : std::map(model_.pools.objects)) markDeleted(model_.pools, *pool);
    settle();
    require(model_.pools.objects.empty() && model_.poolMachines.objects.empty(), "a pool or a Machine is left");
  }

 private:
  void settle() {
    simulation_.settle();
    checkPoolsAtRest(model_);
  }

  void haveTrouble() {
    (this->*dice_.among({&PoolHistory::runCommand, &PoolHistory::runCommand, &PoolHistory::runCommand,
                         &PoolHistory::scaleWithKubectl, &PoolHistory::disturbWorker, &PoolHistory::changeWorld}))();
    for (auto rounds = dice_.among<std::size_t>({0, 1, 3, 6}); rounds > 0; --rounds) {
      simulation_.work(dice_.among({1, 6, 40}), dice_.oneIn(2));
      simulation_.reportStatuses();
      if (dice_.oneIn(2)) landPod();
      model_.now += dice_.among({Duration(300), Duration(5000), Duration(20'000)});
    }
  }

  void meanwhile() {
    if (simulation_.process && dice_.oneIn(2)) {
      simulation_.process->overlap();
    } else {
      landPod();
    }
  }

  /// Null if nodefit has made none.
  Machine* anyWorker() {
    std::vector<Machine*> workers;
    for (auto& [name, machine] : model_.machines) {
      if (!machine.madeFor.empty() && !machine.containerId.empty()) workers.push_back(&machine);
    }
    return workers.empty() ? nullptr : workers[dice_.below(workers.size())];
  }

  /// The scheduler heeds cordons and taints, and a volume is made for a pod that has been scheduled.
  void landPod() {
    Machine* worker = anyWorker();
    const controller::NodePointer node = worker != nullptr ? model_.nodes.find(worker->name) : nullptr;
    if (!node || !worker->running || node->state.isCordoned || node->state.unsizedTaint || worker->pods.size() > 1) {
      return;
    }
    const std::string name = fmt::format("default/pod-{}", ++model_.serial);
    worker->pods.push_back({.name = name, .uid = name, .nodeName = worker->name});
    const bool claims = dice_.oneIn(4);
    if (claims) model_.volumes.push_back({.name = name, .claim = name, .nodes = {worker->name}});
    model_.tell(fmt::format("{} lands on {}{}", name, worker->name, claims ? ", with a volume" : ""));
  }

  void storeTotal(std::int64_t mebibytes) {
    api::ProfileSpec spec{.mergePolicy = api::MergePolicy::Merge};
    spec.fields = {{"total.memory", api::mebibytes(mebibytes).quantity()}, {api::path::kScope, "Selected"}};
    model_.tell("profile total gets " + spec.text());
    model_.storeProfile("total", spec);
    model_.totalHasChanged = true;
  }

  void changeWorld() {
    switch (dice_.below(4)) {
      case 0: model_.joinsFail = !model_.joinsFail; break;
      case 1: model_.budgetForbids = !model_.budgetForbids; break;
      case 2: storeTotal(dice_.among({3072, 6144})); break;
      default: model_.volumes.clear();
    }
    model_.tell(fmt::format("joins fail: {}, a budget forbids: {}, {} volumes", model_.joinsFail, model_.budgetForbids,
                            model_.volumes.size()));
  }

  void startAgain(Machine& worker) {
    model_.startContainer(worker);
    markStopped(worker, false);
  }

  void markStopped(const Machine& worker, bool isStopped) {
    if (!model_.nodes.find(worker.name)) return;
    api::Node node = *model_.nodes.find(worker.name);
    node.state.isStopped = isStopped;
    model_.writeStatus(node);
  }

  void disturbWorker() {
    Machine* worker = anyWorker();
    if (worker == nullptr) return;
    const auto machine = model_.poolMachines.find(worker->name);
    const std::size_t choice = dice_.below(4);
    model_.disturb(*worker);
    model_.tell(fmt::format(
        "{}: {}", worker->name,
        std::array{"docker rm", "its Node is deleted", "nodefit stop", "kubectl delete machine"}.at(choice)));
    if (choice == 0) {
      // A Machine that has not seen its container cannot know of its volume. One with a claim's data stays on purpose.
      const auto isOnIt = [worker](const api::Volume& volume) { return volume.nodes.contains(worker->name); };
      const bool isKnown = machine && !machine->status.volume.empty() && std::ranges::none_of(model_.volumes, isOnIt);
      if (!isKnown) model_.volumesLeftByUser.insert("volume-of-" + worker->containerId);
      model_.removeContainer(*worker);
    } else if (choice == 1) {
      worker->lostItsNode = true;
      model_.nodes.erase(worker->name);
    } else if (choice == 2 && model_.nodes.find(worker->name)) {
      markStopped(*worker, true);
      worker->running = false;
      model_.engineEvents.push_back(worker->name);
    } else if (machine) {
      markDeleted(model_.poolMachines, *machine);
    }
  }

  /// As Cluster Autoscaler does it, where the pool is to shrink.
  void scaleWithKubectl() {
    const auto stored = model_.pools.find(dice_.among({"p", "q"}));
    if (!stored) return;
    api::Pool pool = *stored;
    pool.spec.replicas = dice_.among({0, 1, 2, 9});
    pool.object = api::encodePool(pool.meta.name, pool.spec);
    ++pool.meta.generation;
    model_.tell(fmt::format("kubectl scales pool {} to {}", pool.meta.name, pool.spec.replicas));
    save(model_.pools, pool);
  }

  Result<plan::Edit> chooseEdit(const plan::ClusterState& state) {
    plan::ScaleRequest request{.pool = dice_.among({"p", "p", "q"})};
    if (dice_.oneIn(5)) return dice_.oneIn(3) ? plan::redo(state) : plan::undo({}, state);
    if (dice_.oneIn(6)) return plan::remove({plan::kPoolPrefix + request.pool}, state);
    (dice_.oneIn(5) ? request.max : request.replicas) = dice_.among({0, 1, 2, 3});
    if (dice_.oneIn(2)) request.edits = commands::readSizeFlag("--memory", dice_.among({"1g", "2g", "none"})).value();
    model_.tell(fmt::format("(replicas {}, max {}, {})", request.replicas.value_or(-1), request.max.value_or(-1),
                            plan::editsText(request.edits)));
    return plan::scale(request, state);
  }

  void runCommand() {
    Bystander command(model_);
    controller::Transaction transaction{command.environment, command.client.journals,
                                        command.client.journals.refresh(plan::kJournalName)};
    const Result<plan::Edit> edit = chooseEdit(transaction.state());
    model_.tell("nodefit " + (edit ? edit->command : "is refused: " + edit.error().message));
    if (!edit || !transaction.deletionsInTheWay(*edit).empty()) return;
    const controller::PreviewOptions options{.force = dice_.oneIn(6), .deletesVolumes = dice_.oneIn(6)};
    const auto preview =
        controller::previewOf(*edit, transaction.state(), command.environment, command.process, options);
    if (const auto obstacles = preview.obstacles(edit->stopsFor); !obstacles.empty()) {
      model_.tell("  it is refused: " + obstacles.front());
      return;
    }
    require(transaction.begin(*edit, preview, options.force).has_value(), "the command cannot begin");
    model_.totalHasChanged |= std::ranges::any_of(edit->changes, &plan::Change::hasEffect) && changesSizes(*edit);
    try {
      command.calls.afterWrite = [this] {
        if (dice_.oneIn(12)) throw Crash();
      };
      require(transaction.write().has_value(), "the command fails");
      for (int polls = 0; polls < 2; ++polls) {
        simulation_.work(10, true);
        command.client.deliver(dice_, true);
        transaction.push();
      }
      std::ignore = transaction.finish();
    } catch (const Crash&) {
      model_.tell("  the command is killed");
    }
  }

  /// While sizes change, a container that is on its way still has the limits of an earlier decision.
  static bool changesSizes(const plan::Edit& edit) {
    return std::ranges::count(edit.changes, plan::Change::Kind::Profile, &plan::Change::kind) > 0;
  }

  Simulation& simulation_;
  Model& model_ = simulation_.model;
  Dice& dice_ = simulation_.dice;
};

}  // namespace

void buildKindCluster(Model& model, int workers) {
  model.isKind = true;
  addMachine(model, {.name = "kind-control-plane", .controlPlane = true}, "a");
  for (int number = 1; number <= workers; ++number) {
    addMachine(model, {.name = fmt::format("kind-worker{}", number)}, "a");
  }
}

void playPoolHistory(Simulation& simulation) { PoolHistory(simulation).play(); }

}  // namespace nodefit::sim
