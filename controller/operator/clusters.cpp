#include "operator/clusters.h"

#include <algorithm>

#include "nodefit/telemetry/log.h"

namespace nodefit::controller {
namespace {

constexpr Duration kLinkCheckPeriod = std::chrono::seconds(3);

api::Checked<std::shared_ptr<Cluster>> whenSynced(const std::shared_ptr<KubeCluster>& cluster) {
  TRY(api::withReason(api::Reason::ClusterUnreachable, cluster->cache.synced()));
  return cluster;
}

Result<std::string> readKubeconfigSecret(kube::Client& client, const api::KubeConfigRef& ref) {
  const kube::Collection secrets{"/api/v1/namespaces/" + http::escape(ref.secretNamespace) + "/secrets"};
  const Result<Value> secret = client.get(secrets.item(ref.secretName));
  if (failedWith(secret, ErrorKind::NotFound)) return fail(ErrorKind::NotFound, "it does not exist; create it");
  if (failedWith(secret, ErrorKind::Denied)) {
    return fail(ErrorKind::Denied, "nodefit may not read it; grant `get` on it with a Role (Helm: kubeconfigSecrets)");
  }
  const Value data = TRY(secret)["data"][ref.key];
  if (!data) {
    return fail(ErrorKind::Invalid, "it has no key {}; set secretRef.key to the one with the kubeconfig",
                quote(ref.key));
  }
  return decodeBase64(data.text());
}

}  // namespace

struct KubeClusters::Link {
  api::KubeConfigRef ref;

  // Its thread alone uses these three.
  std::string kubeconfig;
  std::unique_ptr<kube::Client> probe;
  bool rotated = false;

  // Guarded by the mutex.
  Result<> health = fail(ErrorKind::Cancelled, "connecting to the cluster");
  std::shared_ptr<KubeCluster> cluster;  // Kept through an outage.
  bool supplier = false;                 // Whether the cluster's client has this link's credentials.

  std::jthread thread;
};

KubeClusters::KubeClusters(kube::Client& management, std::shared_ptr<KubeCluster> own, NodeListener listener)
    : management_(management), own_(std::move(own)), listener_(std::move(listener)) {}

KubeClusters::~KubeClusters() { close(); }

std::vector<std::shared_ptr<KubeCluster>> KubeClusters::inReach() const {
  const std::scoped_lock lock(mutex_);
  std::vector clusters{own_};
  for (const auto& [ref, link] : links_) {
    if (link->health && std::ranges::count(clusters, link->cluster) == 0) clusters.push_back(link->cluster);
  }
  return clusters;
}

void KubeClusters::cancel() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  own_->client.close();
  for (const auto& [ref, link] : links_) {
    if (link->cluster) link->cluster->client.close();
  }
}

void KubeClusters::close() {
  cancel();
  retainOnly({});
  own_->cache.stop();
}

api::Checked<std::shared_ptr<Cluster>> KubeClusters::resolve(const std::optional<api::KubeConfigRef>& ref) {
  if (!ref) return whenSynced(own_);
  const std::scoped_lock lock(mutex_);
  if (closed_) return api::refuse(api::Reason::Progressing, "stopping");
  std::unique_ptr<Link>& link = links_[*ref];
  if (!link) {
    link = std::make_unique<Link>(*ref);
    link->thread = std::jthread([this, &followed = *link](const std::stop_token& stop) { follow(followed, stop); });
  }
  TRY(api::withReason(api::Reason::ClusterUnreachable, link->health));
  return whenSynced(link->cluster);
}

api::Checked<std::shared_ptr<Cluster>> KubeClusters::resolve(const api::Assignment& assignment) {
  if (assignment.clusterId == own_->id()) return whenSynced(own_);
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [ref, link] : links_) {
      if (link->health && link->cluster->id() == assignment.clusterId) return whenSynced(link->cluster);
    }
  }
  std::shared_ptr<Cluster> cluster = TRY(resolve(assignment.kubeConfig));
  if (cluster->id() == assignment.clusterId) return cluster;
  return api::refuse(api::Reason::ClusterUnreachable, "its cluster has been replaced by another; delete this binding");
}

bool KubeClusters::isGone(const api::Assignment& assignment) const {
  if (!assignment.kubeConfig) return assignment.clusterId != own_->id();
  const std::scoped_lock lock(mutex_);
  const auto found = links_.find(*assignment.kubeConfig);
  if (found == links_.end()) return false;
  const Link& link = *found->second;
  return link.health ? link.cluster->id() != assignment.clusterId : failedWith(link.health, ErrorKind::NotFound);
}

void KubeClusters::retainOnly(const std::set<api::KubeConfigRef>& refs) {
  std::vector<std::unique_ptr<Link>> unwanted;  // Joined after the lock is released.
  const std::scoped_lock lock(mutex_);
  for (auto& [ref, link] : links_) {
    if (!refs.contains(ref)) unwanted.push_back(std::move(link));
  }
  std::erase_if(links_, [](const auto& entry) { return !entry.second; });
}

void KubeClusters::follow(Link& link, const std::stop_token& stop) {
  const std::string secret = fmt::format("Secret {}/{}", link.ref.secretNamespace, link.ref.secretName);
  for (bool going = true; going; going = sleepFor(kLinkCheckPeriod, stop)) {
    Result<std::shared_ptr<KubeCluster>> cluster = within(secret, connect(link, stop));
    std::unique_lock lock(mutex_);
    const bool unchanged = cluster ? link.health && link.cluster == *cluster
                                   : !link.health && link.health.error().message == cluster.error().message;
    if (unchanged || stop.stop_requested()) continue;
    link.health = cluster ? Result<>() : std::unexpected(cluster.error());
    if (cluster) link.cluster.swap(*cluster);
    lock.unlock();
    if (!cluster) log::warn("cannot reach a workload cluster", {{"error", cluster.error().message}});
    listener_("", "");
  }
}

Result<std::shared_ptr<KubeCluster>> KubeClusters::connect(Link& link, const std::stop_token& stop) {
  Result<std::string> text = readKubeconfigSecret(management_, link.ref);
  if (!text && text.error().retryable() && link.probe) text = link.kubeconfig;
  if (!text) return std::unexpected(text.error());
  kube::Connection connection = TRY(kube::loadUntrustedConnection(*text));
  if (!link.ref.server.empty()) {
    connection.endpoint.url = link.ref.server.substr(0, link.ref.server.find_last_not_of('/') + 1);
  }
  if (*text != link.kubeconfig) {
    link.kubeconfig = *text;
    link.probe = std::make_unique<kube::Client>(connection, std::chrono::seconds(5));
    link.rotated = true;
  }
  const std::stop_callback cancel(stop, [&link] { link.probe->close(); });
  const std::string id = TRY(kube::clusterIdentity(*link.probe));
  return id == own_->id() ? own_ : attach(link, id, connection);
}

/// Finds or makes the cluster, and sees to it that its client has credentials that work.
std::shared_ptr<KubeCluster> KubeClusters::attach(Link& link, const std::string& id,
                                                  const kube::Connection& connection) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<KubeCluster> cluster;
  Link* supplier = nullptr;
  for (const auto& [ref, other] : links_) {
    if (!other->cluster || other->cluster->id() != id) continue;
    cluster = other->cluster;
    if (other->supplier) supplier = other.get();
  }
  const bool rotated = std::exchange(link.rotated, false);
  if (!cluster) {
    cluster = std::make_shared<KubeCluster>(id, connection, listener_);
    cluster->cache.start();
    if (!link.cluster) link.cluster = cluster;  // At once, so that a second Secret finds it.
  } else if (supplier == &link ? rotated : supplier == nullptr || !supplier->health) {
    cluster->client.reconnect(connection);
  } else {
    return cluster;
  }
  if (supplier != nullptr) supplier->supplier = false;
  link.supplier = true;
  return cluster;
}

}  // namespace nodefit::controller
