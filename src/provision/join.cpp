#include <regex>

#include "commands.h"
#include "nodefit/provision/kind_worker.h"

/// The token is made and revoked in the control plane, so that nodefit needs no access to Secrets.
namespace nodefit::provision {
namespace {

std::string descriptionOfTokens(const api::Machine& machine) { return "nodefit-" + machine.meta.uid; }

/// A nodefit that was killed may have left a join running, or finished. A lock on a directory leaves no file behind.
std::vector<std::string> joinCommand() {
  const std::string script = fmt::format(
      "test -e /etc/kubernetes/kubelet.conf || timeout 150 kubeadm join --config {} --skip-phases=preflight; "
      "status=$?; rm -f {}; exit $status",
      kKubeadmConfigPath, kDiscoveryPath);
  return {"flock", "/kind", "sh", "-c", script};
}

}  // namespace

Result<> prepareJoin(const runtime::Located& controlPlane, const runtime::Located& model, const api::Machine& machine,
                     bool isTainted) {
  constexpr unsigned kPrivate = 0600;
  const runtime::EngineApi& api = model.engine->api();
  const std::string& id = machine.status.containerId;
  JoinRequest request{.modelConfig = TRY(api.readFile(model.container->id, kKubeadmConfigPath)),
                      .authority = TRY(api.readFile(model.container->id, "/etc/kubernetes/pki/ca.crt")),
                      .machine = machine,
                      .addresses = TRY(api.inspect(id)).addresses,
                      .isTainted = isTainted};
  const std::string created =
      TRY(within("cannot make a token",
                 runIn(api, controlPlane.container->id,
                       {"kubeadm", "token", "create", "--ttl=5m", "--description=" + descriptionOfTokens(machine)})));
  request.token = trim(created);
  const JoinFiles files = TRY(joinFilesFor(request));
  TRY(api.writeFile(id, kKubeadmConfigPath, files.config));
  return api.writeFile(id, kDiscoveryPath, files.discovery, kPrivate);
}

Result<> joinWorker(const runtime::EngineApi& api, const std::string& id) {
  const Result<std::string> joined = runIn(api, id, joinCommand(), std::chrono::minutes(5));
  if (joined) return {};
  const std::regex token(R"([a-z0-9]{6}\.[a-z0-9]{16})");
  return fail(joined.error().kind, "kubeadm join: {}", std::regex_replace(joined.error().message, token, "TOKEN"));
}

Result<> revokeTokens(const runtime::Located& controlPlane, const api::Machine& machine) {
  const runtime::EngineApi& api = controlPlane.engine->api();
  const std::string& id = controlPlane.container->id;
  const std::string listed = TRY(runIn(
      api, id,
      {"kubeadm", "token", "list", R"(-o=jsonpath={.token} {.description}{"\n"})", "--allow-missing-template-keys"}));
  for (const std::string_view line : split(listed, '\n')) {
    const auto [token, description] = cut(line, ' ');
    if (description != descriptionOfTokens(machine)) continue;
    // The part before the dot is its public ID.
    TRY(runIn(api, id, {"kubeadm", "token", "delete", std::string(cut(token, '.').first)}));
  }
  return {};
}

}  // namespace nodefit::provision
