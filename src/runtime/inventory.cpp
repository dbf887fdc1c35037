#include "nodefit/runtime/inventory.h"

#include <algorithm>
#include <array>

#include "nodefit/telemetry/log.h"

namespace nodefit::runtime {
namespace {

bool hasJustStarted(const Container& container) {
  return parseTime(container.startedAt) > std::chrono::system_clock::now() - std::chrono::seconds(30);
}

}  // namespace

struct Inventory::Source {
  std::string name;
  std::shared_ptr<http::Client> http;
  std::optional<Result<std::shared_ptr<Engine>>> engine;  // Empty before the first contact.
  Containers containers;
  std::jthread thread;
};

Inventory::Inventory(const std::vector<EngineEndpoint>& endpoints, bool matchUnlabeled)
    : matchUnlabeled_(matchUnlabeled) {
  for (const EngineEndpoint& endpoint : endpoints) {
    sources_.push_back(std::make_unique<Source>(endpoint.name, std::make_shared<http::Client>(endpoint.http)));
  }
  for (const auto& source : sources_) {
    source->thread = std::jthread([this, &followed = *source](const std::stop_token& stop) { follow(followed, stop); });
  }
}

Inventory::~Inventory() { close(); }

void Inventory::setListener(Listener listener) {
  const std::scoped_lock lock(mutex_);
  listener_ = std::move(listener);
}

void Inventory::announce(const Container* changed) const {
  std::unique_lock lock(mutex_);
  const Listener listener = listener_;
  lock.unlock();
  if (listener) listener(changed);
}

void Inventory::cancel() {
  for (const auto& source : sources_) source->http->close();
}

void Inventory::close() {
  for (const auto& source : sources_) source->thread.request_stop();
  cancel();
  for (const auto& source : sources_) source->thread = {};
}

void Inventory::awaitFirstContact(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  contacted_.wait(lock, stop, [this] {
    return std::ranges::all_of(sources_, [](const auto& source) { return source->engine.has_value(); });
  });
}

void Inventory::follow(Source& source, const std::stop_token& stop) {
  for (Backoff backoff(Duration(100), std::chrono::seconds(3)); !stop.stop_requested();
       sleepFor(backoff.next(), stop)) {
    const auto started = Clock::now();
    const Result<> session = within("engine " + source.name, listen(source));
    if (session && Clock::now() - started > std::chrono::seconds(1)) backoff.reset();
    if (failedWith(session, ErrorKind::Cancelled)) return;
    if (!session && !stop.stop_requested()) noteFailure(source, session.error());
  }
}

/// Connects, lists, and follows events for as long as the stream lasts. Fails only if it did not get as far as that:
/// whether a stream that ends means an outage, the next attempt tells.
Result<> Inventory::listen(Source& source) {
  if (const std::string& socket = source.http->endpoint().unixSocket; !socket.empty()) TRY(checkSocket(socket));
  const std::shared_ptr<Engine> engine = TRY(Engine::connect(source.http));
  bool listed = false;
  // The list is read once the stream is open, so that nothing falls between the two.
  const auto onOpen = [&]() -> Result<> {
    TRY(listAll(source, engine));
    listed = true;
    return {};
  };
  const Result<> ended =
      engine->api().watch(onOpen, [&](const std::string& action, const std::string& id, NodeTool tool) {
        return isEligible(tool) ? onEvent(source, *engine, action, id) : Result<>();
      });
  return listed ? Result<>() : ended;
}

void Inventory::noteFailure(Source& source, const Error& error) {
  std::unique_lock lock(mutex_);
  const auto previous = std::exchange(source.engine, std::unexpected(error));
  lock.unlock();
  contacted_.notify_all();
  if (previous && !*previous && previous->error().message == error.message) return;
  log::error("cannot reach the engine", {{"error", error.message}});
  announce(nullptr);
}

Result<> Inventory::listAll(Source& source, const std::shared_ptr<Engine>& engine) {
  Containers containers;
  for (const auto& [id, tool] : TRY(engine->api().list())) {
    if (!isEligible(tool)) continue;
    Result<Container> container = engine->api().inspect(id);
    if (failedWith(container, ErrorKind::Failed)) container = engine->api().inspect(id);
    // One broken container, perhaps another cluster's, must not hide all the others.
    if (failedWith(container, ErrorKind::Failed)) {
      log::warn("cannot inspect a container", {{"id", id}, {"error", container.error().message}});
    }
    if (failedWith(container, ErrorKind::Failed) || failedWith(container, ErrorKind::NotFound)) continue;
    containers[id] = std::make_shared<const Container>(TRY(std::move(container)));
  }
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(machineIds_, [&](const auto& entry) {
      return source.containers.contains(entry.first) && !containers.contains(entry.first);
    });
    source.containers = std::move(containers);
    source.engine = engine;
  }
  contacted_.notify_all();
  announce(nullptr);
  return {};
}

Result<> Inventory::onEvent(Source& source, const Engine& engine, const std::string& action, const std::string& id) {
  // Podman says "remove" and "died" where Docker says "destroy" and "die".
  constexpr std::array kRelevant{"update", "create", "start",   "restart", "die",     "died",
                                 "stop",   "pause",  "unpause", "rename",  "destroy", "remove"};
  if (std::ranges::count(kRelevant, action) == 0) return {};
  Result<Container> inspected = engine.api().inspect(id);
  std::shared_ptr<const Container> container;
  if (!failedWith(inspected, ErrorKind::NotFound)) {
    container = std::make_shared<const Container>(TRY(std::move(inspected)));
  }
  {
    const std::scoped_lock lock(mutex_);
    if (action != "update") machineIds_.erase(id);  // kind makes a new one at each start.
    if (container) {
      source.containers[id] = container;
    } else if (auto gone = source.containers.extract(id)) {
      container = std::move(gone.mapped());
    }
  }
  if (container) announce(container.get());
  return {};
}

bool Inventory::isEligible(NodeTool tool) const {
  return tool != NodeTool::NotANode && (tool != NodeTool::Unlabeled || matchUnlabeled_);
}

std::vector<Inventory::EngineState> Inventory::engines() const {
  const std::scoped_lock lock(mutex_);
  std::vector<EngineState> states;
  states.reserve(sources_.size());
  for (const auto& source : sources_) {
    states.push_back(
        {source->name, source->engine.value_or(fail(ErrorKind::Cancelled, "still connecting to {}", source->name))});
  }
  return states;
}

std::vector<Located> Inventory::select(const std::function<bool(const Container&)>& wanted) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Located> selected;
  for (const auto& source : sources_) {
    const auto& engine = source->engine;
    if (!engine || !*engine) continue;
    for (const auto& [id, container] : source->containers) {
      // Two endpoints may lead to one engine.
      const auto isSame = [&id](const Located& other) { return other.container->id == id; };
      if (wanted(*container) && std::ranges::none_of(selected, isSame)) selected.push_back({**engine, container});
    }
  }
  return selected;
}

api::Checked<> Inventory::requireEveryEngine() const {
  for (const EngineState& state : engines()) TRY(api::withReason(api::Reason::RuntimeUnavailable, state.engine));
  return {};
}

Result<std::string> Inventory::machineIdOf(const Located& candidate, const std::string& expected) {
  const std::string& id = candidate.container->id;
  const std::string identity = api::identityOf(
      candidate.container->name, parseTime(candidate.container->startedAt).value_or(WallTime()), expected);
  if (const std::scoped_lock lock(mutex_); trustedIdentities_.contains(identity)) return expected;
  // Only agreement is taken from memory: a node that is still starting may not have written its ID yet.
  if (const std::scoped_lock lock(mutex_); machineIds_.contains(id) && machineIds_[id] == expected) return expected;
  const std::string machineId(trim(TRY(candidate.engine->api().readFile(id, "/etc/machine-id"))));
  const std::scoped_lock lock(mutex_);
  return machineIds_[id] = machineId.empty() ? expected : machineId;
}

/// Docker Desktop leaves the nodes of its own kind cluster out of listings, and still answers for them by name.
std::vector<Located> Inventory::findUnlisted(const std::string& name) const {
  for (const EngineState& state : engines()) {
    if (!state.engine) continue;
    const Result<Container> inspected = (*state.engine)->api().inspect(name);
    if (inspected && isEligible(inspected->tool)) {
      return {{*state.engine, std::make_shared<const Container>(*inspected)}};
    }
  }
  return {};
}

void Inventory::trust(const api::BindingStatus& status) {
  const std::scoped_lock lock(mutex_);
  trustedIdentities_.insert(status.identity);
}

std::vector<Located> Inventory::namedLike(const api::Node& node) const {
  return select([&node](const Container& container) { return container.isNamedLike(node); });
}

api::Checked<Located> Inventory::locate(const api::Node& node) {
  std::vector<Located> named = namedLike(node);
  if (named.empty() && node.state.providerId.starts_with("kind://")) named = findUnlisted(node.name);
  std::vector<Located> agreeing;
  for (const Located& candidate : named) {
    if (!candidate.container->couldBe(node)) continue;
    const std::string& expected = node.state.machineId;
    if (expected.empty() ||
        TRY(api::withReason(api::Reason::RuntimeUnavailable, machineIdOf(candidate, expected))) == expected) {
      agreeing.push_back(candidate);
    }
  }
  if (agreeing.size() == 1) return agreeing.front();
  if (agreeing.size() > 1) {
    return api::refuse(api::Reason::ContainerNotFound,
                       "both {} and {} could be this node; remove or rename the one that is not",
                       agreeing[0].container->name, agreeing[1].container->name);
  }
  TRY(requireEveryEngine());
  if (!named.empty()) {
    const Container& namesake = *named.front().container;
    return api::refuse(
        api::Reason::ContainerNotFound,
        "the container {} has this node's name, but another address, machine ID or cluster; {}check that "
        "--runtime-endpoint is this cluster's engine",
        namesake.name, hasJustStarted(namesake) ? "it has just started, so try again when its kubelet has, or " : "");
  }
  return api::refuse(api::Reason::ContainerNotFound,
                     "no node container has this name, hostname or ID; check --runtime-endpoint{}",
                     matchUnlabeled_ ? "" : ", or pass --match-unlabeled-containers for one from a plain `docker run`");
}

api::Checked<std::optional<Located>> Inventory::find(const std::string& idOrName) const {
  constexpr std::size_t kShortId = 12;
  const auto found = select([&](const Container& container) {
    return container.name == idOrName || (idOrName.size() >= kShortId && container.id.starts_with(idOrName));
  });
  if (found.size() > 1) {
    return api::refuse(api::Reason::ContainerNotFound, "several engines have a container {}; use its ID", idOrName);
  }
  if (!found.empty()) return found.front();
  TRY(requireEveryEngine());
  return std::nullopt;
}

api::Checked<std::optional<Located>> Inventory::find(const api::Originals& originals) const {
  if (auto known = TRY(find(originals.containerId))) return known;
  for (const EngineState& state : engines()) {
    const auto engine = TRY(api::withReason(api::Reason::RuntimeUnavailable, state.engine));
    const Result<Container> inspected = engine->api().inspect(originals.containerId);
    if (failedWith(inspected, ErrorKind::NotFound)) continue;
    const Container container = TRY(api::withReason(api::Reason::RuntimeUnavailable, inspected));
    if (isEligible(container.tool)) return Located{engine, std::make_shared<const Container>(container)};
    return api::refuse(api::Reason::ContainerNotFound,
                       "its container {} has no node tool's label; pass --match-unlabeled-containers", container.name);
  }
  return std::nullopt;
}

std::vector<Located> Inventory::all() const {
  return select([](const Container& /*any*/) { return true; });
}

bool Inventory::hasEngine(const std::string& engineId) const {
  return std::ranges::any_of(engines(), [&](const EngineState& state) {
    return state.engine && (*state.engine)->host().engineId == engineId;
  });
}

std::map<std::string, api::CpuSet> Inventory::pinnedContainers(const std::string& engineId) const {
  std::map<std::string, api::CpuSet> pinned;
  for (const auto& [engine, container] : all()) {
    if (engine->host().engineId != engineId) continue;
    // Podman's inspect shows the CPUs that a container was made with, which it may be back on after a restart.
    const api::Limits limits = engine->enforcedLimits(*container).value_or(container->limits);
    if (limits.cpus && !limits.cpus->empty()) pinned[container->id] = *limits.cpus;
  }
  return pinned;
}

}  // namespace nodefit::runtime
