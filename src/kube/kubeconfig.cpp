#include "nodefit/kube/kubeconfig.h"

#include <filesystem>
#include <map>

#include "nodefit/document/file.h"
#include "nodefit/document/text.h"
#include "nodefit/document/yaml.h"

namespace nodefit::kube {
namespace {

/// A cluster, user or context, with the directory that its relative paths start from.
struct ConfigEntry {
  Value body;
  std::filesystem::path directory;

  [[nodiscard]] std::string path(std::string_view key) const {
    const std::string given = body[key].text();
    return given.empty() ? given : (directory / given).string();
  }

  /// The contents of the file `key`, or of `key`-data.
  [[nodiscard]] Result<std::string> pem(const std::string& key) const {
    const std::string data = body[key + "-data"].text();
    if (path(key).empty()) return within(key + "-data", decodeBase64(data));
    if (!data.empty()) return fail(ErrorKind::Invalid, "{0} and {0}-data are both set; remove one", key);
    return within(key, readFile(path(key)));
  }
};

/// Several kubeconfigs as one. The first to define a name wins the whole entry.
class MergedConfig {
 public:
  Result<> add(const std::string& text, const std::filesystem::path& source) {
    const std::vector<YamlDocument> documents = TRY(parseYaml(text, source.string(), RepeatedKeys::LastWins));
    if (documents.empty()) return {};
    const Value& root = documents.front().root;
    if (root.type() != Value::Type::Object || documents.size() > 1) {
      return fail(ErrorKind::Invalid, "{} is not a kubeconfig, which is one YAML mapping", source.string());
    }
    if (currentContext_.empty()) currentContext_ = root["current-context"].scalar();
    for (const std::string kind : {"cluster", "user", "context"}) {
      for (const Value& item : root[kind + "s"].items()) {
        entries_.try_emplace({kind, item["name"].scalar()}, ConfigEntry{item[kind], source.parent_path()});
      }
    }
    return {};
  }

  [[nodiscard]] const std::string& currentContext() const { return currentContext_; }

  /// The cluster and the user of a context.
  [[nodiscard]] Result<std::pair<ConfigEntry, ConfigEntry>> select(const std::string& requested) const {
    const std::string& name = requested.empty() ? currentContext_ : requested;
    if (name.empty()) return fail(ErrorKind::Invalid, "it has no current-context; set one, or pass --context");
    const ConfigEntry context = TRY(find("context", name));
    ConfigEntry cluster = TRY(find("cluster", context.body["cluster"].scalar()));
    ConfigEntry user;
    if (const std::string userName = context.body["user"].scalar(); !userName.empty()) {
      user = TRY(find("user", userName));
    }
    return std::pair(std::move(cluster), std::move(user));
  }

 private:
  [[nodiscard]] Result<ConfigEntry> find(const std::string& kind, const std::string& name) const {
    if (const auto found = entries_.find({kind, name}); found != entries_.end()) return found->second;
    return fail(ErrorKind::Invalid, "it has no {} named {}; see `kubectl config get-{}s`", kind, quote(name), kind);
  }

  std::string currentContext_;
  std::map<std::pair<std::string, std::string>, ConfigEntry> entries_;
};

Result<http::Endpoint> endpointOf(const ConfigEntry& cluster) {
  http::Endpoint endpoint{.url = std::string(trim(cluster.body["server"].text())),
                          .proxy = cluster.body["proxy-url"].text()};
  while (endpoint.url.ends_with('/')) endpoint.url.pop_back();
  if (!endpoint.url.starts_with("https://") && !endpoint.url.starts_with("http://")) {
    return fail(ErrorKind::Invalid, "the server {} is not an address; write https://HOST:PORT", quote(endpoint.url));
  }
  endpoint.tls.authority = TRY(cluster.pem("certificate-authority"));
  endpoint.tls.serverName = cluster.body["tls-server-name"].text();
  endpoint.tls.insecure = cluster.body["insecure-skip-tls-verify"].isTrue();
  if (endpoint.tls.insecure && !endpoint.tls.authority.empty()) {
    return fail(ErrorKind::Invalid, "certificate-authority and insecure-skip-tls-verify are both set; remove one");
  }
  return endpoint;
}

Result<ExecPlugin> pluginOf(const ConfigEntry& user, const ConfigEntry& cluster) {
  const Value exec = user.body["exec"];
  const std::string command = exec["command"].text();
  ExecPlugin plugin{.command = exec["args"].textList(),
                    .apiVersion = exec["apiVersion"].text(),
                    .interactiveMode = exec["interactiveMode"].text(),
                    .installHint = exec["installHint"].text(),
                    .cluster = exec["provideClusterInfo"].isTrue() ? cluster.body : Value()};
  if (command.empty() || plugin.apiVersion.empty()) {
    return fail(ErrorKind::Invalid, "exec needs a command and an apiVersion");
  }
  if (plugin.apiVersion.ends_with("/v1") && plugin.interactiveMode.empty()) {
    return fail(ErrorKind::Invalid, "exec needs an interactiveMode with {}; write Never or IfAvailable",
                plugin.apiVersion);
  }
  plugin.command.insert(plugin.command.begin(), command.contains('/') ? (user.directory / command).string() : command);
  for (const Value& variable : exec["env"].items()) {
    plugin.environment[variable["name"].text()] = variable["value"].text();
  }
  return plugin;
}

std::vector<std::string> impersonationHeaders(const Value& user) {
  std::vector<std::string> headers;
  if (user["as"]) headers.push_back("Impersonate-User: " + user["as"].text());
  if (user["as-uid"]) headers.push_back("Impersonate-Uid: " + user["as-uid"].text());
  for (const std::string& group : user["as-groups"].textList()) headers.push_back("Impersonate-Group: " + group);
  for (const auto& [key, values] : user["as-user-extra"].members()) {
    for (const std::string& value : values.textList()) {
      headers.push_back("Impersonate-Extra-" + http::escape(key) + ": " + value);
    }
  }
  return headers;
}

Result<Connection> connectionOf(const ConfigEntry& cluster, const ConfigEntry& user) {
  Connection connection{.headers = impersonationHeaders(user.body)};
  connection.endpoint = TRY(endpointOf(cluster));
  if (!connection.endpoint.url.starts_with("https://")) return connection;  // Credentials never travel in the clear.

  if (user.body["auth-provider"]) return fail(ErrorKind::Invalid, "auth-provider is not supported; use an exec plugin");
  http::Tls& tls = connection.endpoint.tls;
  tls.certificate = TRY(user.pem("client-certificate"));
  tls.key = TRY(user.pem("client-key"));
  if (!tls.certificate.empty() && tls.key.empty()) {
    return fail(ErrorKind::Invalid, "client-certificate needs a client-key");
  }
  connection.token = trim(user.body["token"].scalar());
  connection.tokenFile = user.path("tokenFile");
  const bool hasToken = !connection.token.empty() || !connection.tokenFile.empty();
  if (const std::string name = user.body["username"].scalar(); !name.empty()) {
    if (hasToken) return fail(ErrorKind::Invalid, "a token and a username are both set; remove one");
    connection.headers.push_back("Authorization: Basic " + encodeBase64(name + ":" + user.body["password"].scalar()));
  } else if (user.body["exec"] && !hasToken && tls.certificate.empty()) {
    connection.exec = TRY(pluginOf(user, cluster));
  }
  return connection;
}

Result<Connection> resolveContext(const MergedConfig& config, const std::string& context) {
  const auto [cluster, user] = TRY(config.select(context));
  Connection connection = TRY(connectionOf(cluster, user));
  connection.context = context.empty() ? config.currentContext() : context;
  return connection;
}

Result<Connection> serviceAccountConnection() {
  const std::string host = environment("KUBERNETES_SERVICE_HOST");
  if (host.empty()) {
    return fail(ErrorKind::NotFound, "found no kubeconfig in $KUBECONFIG or ~/.kube/config; pass --kubeconfig");
  }
  const std::string directory = "/var/run/secrets/kubernetes.io/serviceaccount/";
  Connection connection{.tokenFile = directory + "token"};
  connection.endpoint.url = fmt::format("https://{}:{}", host.contains(':') ? "[" + host + "]" : host,
                                        environment("KUBERNETES_SERVICE_PORT"));
  connection.endpoint.tls.authority = TRY(readFile(directory + "ca.crt"));
  return connection;
}

}  // namespace

Result<Connection> loadConnection(const std::string& path, const std::string& context) {
  std::string list = environment("KUBECONFIG");
  if (list.empty()) list = environment("HOME") + "/.kube/config";
  MergedConfig config;
  std::vector<std::string> sources;
  for (const std::string_view source : path.empty() ? split(list, ':') : std::vector<std::string_view>{path}) {
    const Result<std::string> text = readFile(std::string(source));
    if (path.empty() && failedWith(text, ErrorKind::NotFound)) continue;
    if (!text) return std::unexpected(text.error());
    TRY(config.add(*text, source));
    sources.emplace_back(source);
  }
  if (sources.empty()) return serviceAccountConnection();
  return within("kubeconfig " + join(sources, ":"), resolveContext(config, context));
}

Result<Connection> loadUntrustedConnection(const std::string& kubeconfig) {
  MergedConfig config;
  TRY(config.add(kubeconfig, "kubeconfig"));
  const auto [cluster, user] = TRY(config.select(""));
  for (const std::string_view key :
       {"exec", "auth-provider", "tokenFile", "client-certificate", "client-key", "certificate-authority"}) {
    if (user.body[key] || cluster.body[key]) {
      return fail(ErrorKind::Invalid,
                  "{} is not allowed in a kubeconfig from a Secret; use a token or the -data fields", key);
    }
  }
  if (cluster.body["insecure-skip-tls-verify"].isTrue() || !cluster.body["server"].text().starts_with("https://")) {
    return fail(ErrorKind::Invalid,
                "a kubeconfig from a Secret must verify TLS; use https and certificate-authority-data");
  }
  return connectionOf(cluster, user);
}

}  // namespace nodefit::kube
