#include "nodefit/provision/kind_worker.h"

#include <nlohmann/json.hpp>

#include "commands.h"

namespace nodefit::provision {
namespace {

/// On cgroup v2, a command that runs before kind's entrypoint has arranged the cgroups breaks the node.
Result<bool> hasBooted(const runtime::EngineApi& api, const std::string& id, WallTime startedAt) {
  return TRY(api.logs(id, startedAt)).contains("Multi-User System");
}

}  // namespace

Result<std::string> runIn(const runtime::EngineApi& api, const std::string& id, const std::vector<std::string>& command,
                          Duration timeout) {
  runtime::ExecResult run = TRY(within(command.front(), api.exec(id, command, timeout)));
  if (run.exitCode == 0) return std::move(run.out);
  constexpr std::size_t kMostShown = 600;
  std::vector<std::string> errors;
  for (const std::string_view line : split(run.err, '\n')) {
    if (line.starts_with("error")) errors.emplace_back(line);
  }
  const std::string said = errors.empty() ? std::string(trim(run.err)) : join(errors, "; ");
  return fail(ErrorKind::Failed, "{}", said.empty() ? command.front() + " failed" : said.substr(0, kMostShown));
}

Result<std::optional<plan::WorkerContainer>> inspectWorker(const runtime::EngineApi& api, const api::Machine& machine) {
  const Result<Value> found = api.inspectWhole(machine.nodeName());
  if (failedWith(found, ErrorKind::NotFound)) return std::nullopt;
  const Value inspected = TRY(found);
  const runtime::Container container = TRY(runtime::decodeContainer(inspected));
  const Value labels = inspected["Config"]["Labels"];
  plan::WorkerContainer worker{.id = container.id,
                               .isOwn = labels[kMachineLabel].text() == machine.meta.uid,
                               .sizeDigest = labels[kSizeLabel].text(),
                               .volume = varVolumeOf(inspected).name,
                               .running = container.running};
  // Both engines give the year 1 for a container that has never started.
  if (!container.startedAt.starts_with("0001-")) worker.startedAt = parseTime(container.startedAt);
  const bool mayBeBooting = worker.isOwn && worker.running && !machine.status.hasNode && !machine.meta.deletedAt;
  if (mayBeBooting) worker.hasBooted = TRY(hasBooted(api, worker.id, worker.startedAt.value_or(WallTime())));
  return worker;
}

Result<plan::HostRoom> measureHost(const runtime::Located& model) {
  const std::string text = TRY(
      runIn(model.engine->api(), model.container->id,
            {"sh", "-ec", "cat /proc/sys/fs/inotify/max_user_instances; stat --file-system --format='%a %S' /var"}));
  std::vector<std::int64_t> numbers;
  for (const std::string_view word : splitAtSpaces(text)) numbers.push_back(toInteger(word).value_or(0));
  if (numbers.size() != 3) return fail(ErrorKind::Failed, "cannot measure the host: {}", quote(text));
  return plan::HostRoom{.inotifyInstances = numbers[0], .freeDisk = {numbers[1] * numbers[2]}};
}

Result<> createWorker(const runtime::Located& model, const WorkerRequest& request) {
  const runtime::EngineApi& api = model.engine->api();
  const Value inspected = TRY(api.inspectWhole(model.container->id));
  const std::string name = request.machine.nodeName();
  if (varVolumeOf(inspected).isNamed) {
    const Result<Value> existing = api.inspectVolume(name);
    if (failedWith(existing, ErrorKind::NotFound)) {
      // kind deletes the volumes that have a node's name for a label.
      TRY(api.createVolume(name, {{name, "true"}, {kMachineLabel, request.machine.meta.uid}}));
    } else if (TRY(existing)["Labels"][kMachineLabel].text() != request.machine.meta.uid) {
      return fail(ErrorKind::Invalid, "a volume named {} exists, and nodefit did not make it; remove it", name);
    }
  }
  return api.create(name, containerSpecFor(inspected, request, model.engine->host()));
}

Result<std::string> readRuntimeSettings(const runtime::Located& model) {
  const runtime::EngineApi& api = model.engine->api();
  std::vector<std::string> command{"tar",        "--create",      "--directory=/", "--ignore-failed-read",
                                   "--anchored", "--no-wildcards"};
  // The worker has these from the host, which must not be written to.
  for (const std::string& mount : copiedMountsOf(TRY(api.inspectWhole(model.container->id)))) {
    command.push_back("--exclude=" + mount.substr(1));
  }
  command.insert(command.end(), {"etc/containerd", "etc/docker/certs.d", "var/lib/kubelet/config.json"});
  return within("cannot read containerd's settings", runIn(api, model.container->id, command));
}

Result<> startWorker(const runtime::EngineApi& api, const std::string& id, const std::string& runtimeSettings) {
  TRY(within("cannot copy containerd's settings", api.unpack(id, "/", runtimeSettings)));
  return api.start(id);
}

Result<> removeWorker(const runtime::EngineApi& api, const api::Machine& machine) {
  if (!machine.status.containerId.empty()) TRY(api.remove(machine.status.containerId));
  if (!machine.status.volume.empty()) return api.removeVolume(machine.status.volume);
  // A volume that was made before its container is in no status yet.
  if (machine.status.hasNode || machine.status.mayBeJoining) return {};
  const Result<Value> named = api.inspectVolume(machine.nodeName());
  if (failedWith(named, ErrorKind::NotFound)) return {};
  return TRY(named)["Labels"][kMachineLabel].text() == machine.meta.uid ? api.removeVolume(machine.nodeName())
                                                                        : Result<>();
}

}  // namespace nodefit::provision
