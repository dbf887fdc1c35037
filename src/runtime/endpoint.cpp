#include "nodefit/runtime/endpoint.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "nodefit/document/file.h"
#include "nodefit/document/text.h"
#include "nodefit/document/value.h"

namespace nodefit::runtime {
namespace {

constexpr std::string_view kPodmanMachineAdvice =
    "; for a Podman machine, pass the path that `podman machine inspect --format "
    "'{{.ConnectionInfo.PodmanSocket.Path}}'` prints";

/// Where a tcp:// endpoint's ca.pem, cert.pem and key.pem are. With no directory it is plain HTTP.
struct TlsDirectory {
  std::string path;
  bool verify = true;
};

std::string dockerConfigDirectory() {
  const std::string configured = environment("DOCKER_CONFIG");
  return configured.empty() ? environment("HOME") + "/.docker" : configured;
}

bool pathExists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

TlsDirectory tlsFromEnvironment() {
  const std::string directory = environment("DOCKER_CERT_PATH");
  const bool verify = !environment("DOCKER_TLS_VERIFY").empty();
  if (!verify && environment("DOCKER_TLS").empty()) return {.path = directory};
  return {directory.empty() ? dockerConfigDirectory() : directory, verify};
}

Result<http::Tls> readTlsDirectory(const TlsDirectory& directory) {
  http::Tls tls{.insecure = !directory.verify};
  if (directory.verify) tls.authority = TRY(readFile(directory.path + "/ca.pem"));
  if (pathExists(directory.path + "/cert.pem")) {
    tls.certificate = TRY(readFile(directory.path + "/cert.pem"));
    tls.key = TRY(readFile(directory.path + "/key.pem"));
  }
  return tls;
}

Result<EngineEndpoint> endpointAt(const std::string& address, TlsDirectory directory) {
  if (address.starts_with("unix://") || address.starts_with('/')) {
    const std::string path = address.starts_with('/') ? address : address.substr(7);
    return EngineEndpoint{"unix://" + path, {.url = "http://engine", .unixSocket = path}};
  }
  if (address.starts_with("ssh://")) {
    const std::size_t path = address.find('/', std::string_view("ssh://").size());
    const std::string socket = path == std::string::npos ? "/var/run/docker.sock" : address.substr(path);
    return fail(ErrorKind::Invalid,
                "the engine {} needs ssh; forward its socket with `ssh -L /tmp/engine.sock:{} HOST`, and pass "
                "--runtime-endpoint unix:///tmp/engine.sock{}",
                quote(address), socket, socket.contains("podman") ? kPodmanMachineAdvice : "");
  }
  const auto [name, query] = cut(address, '?');
  if (!name.starts_with("tcp://") || !(query.empty() || query.starts_with("certs="))) {
    return fail(ErrorKind::Invalid,
                "{} is not an engine's address; write unix://PATH, tcp://HOST:PORT[?certs=DIR] or context://NAME",
                quote(address));
  }
  if (!query.empty()) directory = {.path = std::string(cut(query, '=').second)};
  const bool secure = !directory.path.empty();
  std::string host(cut(name.substr(6), '/').first);
  if (!host.contains(':') || host.ends_with(']')) host += secure ? ":2376" : ":2375";
  EngineEndpoint endpoint{std::string(name), {.url = (secure ? "https://" : "http://") + host}};
  if (secure) endpoint.http.tls = TRY(readTlsDirectory(directory));
  return endpoint;
}

Result<EngineEndpoint> endpointOfContext(const std::string& name) {
  const std::string store = dockerConfigDirectory() + "/contexts";
  const Result<std::string> text = readFile(fmt::format("{}/meta/{}/meta.json", store, sha256Hex(name)));
  if (!text) return fail(ErrorKind::Invalid, "there is no Docker context {}; see `docker context ls`", quote(name));
  const Value docker = TRY(within("Docker context " + name, Value::parse(*text)))["Endpoints"]["docker"];
  const std::string certificates = fmt::format("{}/tls/{}/docker", store, sha256Hex(name));
  return endpointAt(docker["Host"].text(),
                    {pathExists(certificates) ? certificates : "", !docker["SkipTLSVerify"].isTrue()});
}

std::string usualSocket() {
  const std::string home = environment("HOME");
  const std::string user = environment("XDG_RUNTIME_DIR");
  const std::vector<std::string> sockets{"/var/run/docker.sock",
                                         user + "/docker.sock",
                                         home + "/.docker/run/docker.sock",
                                         home + "/.docker/desktop/docker.sock",
                                         home + "/.colima/default/docker.sock",
                                         home + "/.orbstack/run/docker.sock",
                                         home + "/.rd/docker.sock",
                                         user + "/podman/podman.sock",
                                         "/run/podman/podman.sock",
                                         environment("TMPDIR") + "/podman/podman-machine-default-api.sock"};
  const auto found = std::ranges::find_if(sockets, pathExists);
  return found == sockets.end() ? sockets.front() : *found;
}

Result<EngineEndpoint> defaultEndpoint() {
  if (const std::string host = environment("DOCKER_HOST"); !host.empty()) return endpointAt(host, tlsFromEnvironment());
  std::string context = environment("DOCKER_CONTEXT");
  if (context.empty()) {
    const std::string config = readFile(dockerConfigDirectory() + "/config.json").value_or("{}");
    context = TRY(within(dockerConfigDirectory() + "/config.json", Value::parse(config)))["currentContext"].text();
  }
  if (!context.empty() && context != "default") return endpointOfContext(context);
  const std::string podman = environment("CONTAINER_HOST");
  return endpointAt(podman.empty() ? usualSocket() : podman, {});
}

}  // namespace

Result<std::vector<EngineEndpoint>> resolveEndpoints(const std::vector<std::string>& addresses) {
  std::vector<EngineEndpoint> endpoints;
  if (addresses.empty()) endpoints.push_back(TRY(defaultEndpoint()));
  for (const std::string& address : addresses) {
    endpoints.push_back(TRY(address.starts_with("context://") ? endpointOfContext(address.substr(10))
                                                              : endpointAt(address, tlsFromEnvironment())));
  }
  return endpoints;
}

Result<> checkSocket(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISSOCK(status.st_mode)) {
    return fail(ErrorKind::Unavailable,
                "there is no socket there; start the engine, mount its socket, or pass --runtime-endpoint{}",
                kPodmanMachineAdvice);
  }
  if (access(path.c_str(), R_OK | W_OK) == 0) return {};
  return fail(ErrorKind::Denied,
              "permission denied; the socket belongs to group {0}, so join that group, or give the pod "
              "securityContext.supplementalGroups: [{0}] (Helm: --set engine.socketGroup={0})",
              status.st_gid);
}

}  // namespace nodefit::runtime
