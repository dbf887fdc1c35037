#pragma once

#include <map>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "nodefit/plan/edit/journal.h"
#include "reconcile/environment.h"

/// A model of one cluster on one engine: an API server, containers, kubelets and a clock. What they do follows what
/// the real ones were measured to do.
namespace nodefit::sim {

inline constexpr const char* kClusterId = "model";
inline constexpr const char* kEngineId = "engine";
inline constexpr const char* kGpu = "example.com/gpu";
inline constexpr const char* kForeignMark = "v1 owner=another";
inline constexpr int kHostCpus = 4;
inline constexpr api::Bytes kHostMemory = api::mebibytes(16 << 10);
inline constexpr api::Bytes kFilesOfANode = api::mebibytes(700);
/// What outsiders set, and no profile does.
inline constexpr api::MilliCpu kOutsideCpu{1700};
inline constexpr api::Bytes kOutsideMemory = api::mebibytes(5 << 10);

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Args>
void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) throw Violation(fmt::format(format, std::forward<Args>(args)...));
}

/// The same on every platform, which the standard's distributions are not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t count) { return engine_() % count; }
  bool oneIn(std::size_t count) { return below(count) == 0; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return *(choices.begin() + below(choices.size()));
  }

 private:
  std::mt19937_64 engine_;
};

/// The stored objects of one kind, and every change to them, for watches to deliver.
template <class T>
struct Table {
  using Pointer = std::shared_ptr<const T>;
  struct Change {
    std::string name;
    Pointer object;  ///< Null for a deletion.
  };

  std::map<std::string, Pointer> objects;
  std::vector<Change> changes;  ///< An object's version is the number of changes up to its own.

  [[nodiscard]] Pointer find(const std::string& name) const {
    return objects.contains(name) ? objects.at(name) : nullptr;
  }
  [[nodiscard]] std::string nextVersion() const { return std::to_string(changes.size() + 1); }
  Pointer put(const std::string& name, T object) {
    return changes.emplace_back(name, objects[name] = std::make_shared<const T>(std::move(object))).object;
  }
  void erase(const std::string& name) {
    if (objects.erase(name) > 0) changes.emplace_back(name, nullptr);
  }
};

/// Stores an object as the API server does: one that is being deleted goes with its last finalizer.
template <class T>
std::shared_ptr<const T> save(Table<T>& table, T object) {
  const std::string name = object.meta.name;
  if (object.meta.deletedAt && object.meta.finalizers.empty()) {
    table.erase(name);
    return std::make_shared<const T>(std::move(object));
  }
  object.meta.resourceVersion = table.nextVersion();
  return table.put(name, std::move(object));
}

template <class T>
void markDeleted(Table<T>& table, T object) {
  if (object.meta.deletedAt) return;
  object.meta.deletedAt = WallTime();
  ++object.meta.generation;
  save(table, std::move(object));
}

/// Whether a node answers no command under these limits.
bool starves(const api::Limits& limits);

/// One node: its container, its kubelet and its pods.
struct Machine {
  std::string name;
  bool controlPlane = false;
  bool syncable = true;
  api::Restart restart = api::Restart::Alone;
  /// The limits that its containers are made with.
  api::Limits created{api::MilliCpu::unlimited(), api::Bytes::unlimited(), api::Bytes::unlimited(),
                      api::Processes::unlimited(), api::CpuSet()};

  std::string containerId;
  bool running = true;
  WallTime startedAt;
  api::Limits limits;
  api::Record record;
  api::KubeletSettings files;
  api::KubeletSettings kubelet;    ///< What the running one started with.
  api::KubeletSettings shown;      ///< What its stats, its pods' cgroup and its pods' view follow.
  std::optional<api::Bytes> disk;  ///< The one that its files are on.
  bool diskAwaitsStart = false;    ///< It was restored with its Node deleted, which a restart would register again.
  int restarts = 0;                ///< By nodefit.
  bool readOnly = false;
  bool kubeletBreaks = false;        ///< At any new size.
  bool kubeletBrokeAtStart = false;  ///< With a restart of its node, which nothing inside takes back.
  bool kubeletIsDead = false;        ///< Of the user's own configuration.
  bool kubeletHasDied = false;       ///< Ever. During a trial, nothing tells that from starving.
  Time kubeletUpAt;                  ///< It may be slow to start.
  Time hangsUntil;                   ///< It runs no command till then, as on a host that is overloaded.
  bool isHidden = false;             ///< The engine has two containers that could be it.
  api::KubeletConfig config;
  api::Pods pods;

  int disturbedAt = 0;  ///< The model's serial when something else last changed it.
  /// Its pods need not fit: Force was used on it, or they landed while its size was not held.
  bool overcommitted = false;
  bool overridesCpu = false;  ///< Its Node is to show more CPUs than it has, or is on its way back from that.
  bool restoredByHand = false;

  // For a pool's worker. One that has been removed stays here, with no container ID.
  std::string madeFor;  ///< The UID of its Machine.
  std::string sizeDigest;
  Time bootsAt;
  Time tokenExpiry;  ///< Of the token in its files.
  bool hasImages = false;
  bool joinsTainted = false;
  bool hasJoined = false;
  bool lostItsNode = false;  ///< To a user, so that it cannot be drained.

  void startKubelet();
  [[nodiscard]] bool isStarved() const;
  /// Whether a restart of the kubelet alone is not enough for these settings.
  [[nodiscard]] bool needsRestartFor(const api::KubeletSettings& settings) const;
  [[nodiscard]] api::Bytes memoryInUse() const;
  [[nodiscard]] api::Bytes swapInUse() const;
  [[nodiscard]] api::ResourceList requests() const;
};

struct Model {
  Time now = Time() + std::chrono::hours(1);
  bool servesPolicy = true;
  int cgroupVersion = 2;
  int kubeletMinor = 34;
  bool clusterIsOut = false;  ///< Of nodefit's reach. Its kubelets and its scheduler go on.
  Table<api::Profile> profiles;
  Table<api::Binding> bindings;
  Table<plan::Journal> journals;
  Table<api::Node> nodes;
  Table<api::Pool> pools;
  Table<api::Machine> poolMachines;
  bool isKind = false;
  bool joinsFail = false;
  bool budgetForbids = false;    ///< Every eviction.
  bool totalHasChanged = false;  ///< Or a size under it, so that the limits may be above it through no fault of ours.
  std::vector<api::Volume> volumes;
  std::set<std::string> tokens;  ///< The UIDs of the Machines that have one.
  std::set<std::string> engineVolumes;
  std::set<std::string> volumesLeftByUser;
  std::map<std::string, Machine> machines;
  std::vector<std::string> engineEvents;  ///< The names of machines.
  std::vector<std::string> story;
  int serial = 0;
  int seenUpTo = 0;  ///< The serial when a reconcile last began with nothing held back from its caches.
  int writes = 0;    ///< By nodefit.
  mutable std::set<std::string> reached;  ///< The reasons, actions and checks that this history has met.

  [[nodiscard]] WallTime wallTime() const;
  [[nodiscard]] api::Host host() const;
  /// A control plane with too little CPU stops serving, though its pods' requests fit.
  [[nodiscard]] bool apiServerAnswers() const;
  [[nodiscard]] controller::BindingPointer bindingOf(const Machine& machine) const;
  [[nodiscard]] bool kubeletRuns(const Machine& machine) const;
  /// Whether the node's pods request no more than its Node has allocatable.
  [[nodiscard]] bool podsFit(const Machine& machine) const;

  void tell(std::string line) { story.push_back(std::move(line)); }
  void disturb(Machine& machine) { machine.disturbedAt = ++serial; }
  /// Whether something else has changed it too lately for the running reconcile to know.
  [[nodiscard]] bool isJustDisturbed(const Machine& machine) const { return machine.disturbedAt > seenUpTo; }
  void createContainer(Machine& machine);
  void startContainer(Machine& machine);
  void registerNode(Machine& machine, const std::string& tier);
  void registerWorker(Machine& worker, const StringMap& labels, bool isTainted);
  void removeContainer(Machine& machine);
  /// The kubelet's periodic write of its Node.
  void reportStatus(Machine& machine);
  /// Stores a Node's status, as the admission policy rewrites it.
  controller::NodePointer writeStatus(api::Node node);
  void storeProfile(const std::string& name, const api::ProfileSpec& spec);
};

}  // namespace nodefit::sim
