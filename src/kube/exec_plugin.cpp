#include "exec_plugin.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "nodefit/document/file.h"
#include "nodefit/time/backoff.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS does not declare it.

namespace nodefit::kube {
namespace {

std::vector<char*> pointersTo(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> pluginEnvironment(const ExecPlugin& plugin, bool interactive) {
  Json request{{"apiVersion", plugin.apiVersion}, {"kind", "ExecCredential"}, {"spec", {{"interactive", interactive}}}};
  if (plugin.cluster) request["spec"]["cluster"] = plugin.cluster.json();
  StringMap variables = plugin.environment;
  variables["KUBERNETES_EXEC_INFO"] = serialize(request);
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace(cut(*entry, '='));
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

Result<pid_t> spawn(const ExecPlugin& plugin, int output) {
  const bool interactive = plugin.interactiveMode != "Never" && isatty(STDIN_FILENO) != 0;
  if (!interactive && plugin.interactiveMode == "Always") return fail(ErrorKind::Denied, "it needs a terminal");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!interactive) posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> command = plugin.command;
  std::vector<std::string> variables = pluginEnvironment(plugin, interactive);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, &attributes, pointersTo(command).data(),
                                 pointersTo(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail(ErrorKind::Denied, "{}. {}", std::generic_category().message(error), plugin.installHint);
  return child;
}

Result<std::string> collectOutput(pid_t child, int input, const std::stop_token& stop) {
  const auto deadline = Clock::now() + std::chrono::minutes(5);  // Long enough for a login in a browser.
  std::string output;
  bool ended = false;
  while (!ended && !stop.stop_requested() && Clock::now() < deadline && output.size() <= kMaxFileBytes) {
    pollfd readable{input, POLLIN, 0};
    if (poll(&readable, 1, 100) <= 0) continue;
    std::array<char, 4096> block{};
    const ssize_t count = read(input, block.data(), block.size());
    ended = count <= 0;
    if (!ended) output.append(block.data(), count);
  }
  if (!ended) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  if (!WIFEXITED(status)) return fail(ErrorKind::Denied, "it did not finish");
  if (WEXITSTATUS(status) != 0) return fail(ErrorKind::Denied, "it exited with status {}", WEXITSTATUS(status));
  return output;
}

Result<PluginCredentials> askPlugin(const ExecPlugin& plugin, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return fail(ErrorKind::Unavailable, "{}", std::generic_category().message(errno));
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  const Result<pid_t> child = spawn(plugin, ends[1]);
  close(ends[1]);
  const Result<std::string> output = child ? collectOutput(*child, ends[0], stop) : std::unexpected(child.error());
  close(ends[0]);
  if (!output) return std::unexpected(output.error());

  const Value reply = TRY(Value::parse(*output));
  const Value status = reply["status"];
  PluginCredentials credentials{status["token"].text(), status["clientCertificateData"].text(),
                                status["clientKeyData"].text(), parseTime(status["expirationTimestamp"].text())};
  if (reply["apiVersion"].text() != plugin.apiVersion) {
    return fail(ErrorKind::Denied, "it answered with {}, not {}", quote(reply["apiVersion"].text()), plugin.apiVersion);
  }
  if (credentials.token.empty() && (credentials.certificate.empty() || credentials.key.empty())) {
    return fail(ErrorKind::Denied, "it gave neither a token nor a certificate and key");
  }
  return credentials;
}

}  // namespace

Result<PluginCredentials> runPlugin(const ExecPlugin& plugin, const std::stop_token& stop) {
  return within("credential plugin " + plugin.command.front(), askPlugin(plugin, stop));
}

}  // namespace nodefit::kube
