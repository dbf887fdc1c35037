#include "systemd.h"

#include <algorithm>

#include "machine.h"
#include "nodefit/plan/node/kubelet_start.h"
#include "paths.h"

namespace nodefit::agent {
namespace {

constexpr const char* kDaemonUnit = "/run/systemd/system/nodefit-follower.service";

/// With each line that ends in a backslash joined to the next.
Words unitLines(std::string_view text) {
  Words lines{""};
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    if (line.starts_with('#') || line.starts_with(';')) continue;
    lines.back() += line;
    if (line.ends_with('\\')) {
      lines.back().back() = ' ';
    } else {
      lines.emplace_back();
    }
  }
  return lines;
}

/// A line of klog, such as "E0102 15:04:05.000000 17 run.go:72] words", loses what comes before its words.
std::string_view errorIn(std::string_view line) {
  const bool isKlogError = (line.starts_with('E') || line.starts_with('F')) && toInteger(line.substr(1, 4));
  if (isKlogError) return trim(cut(line, ']').second);
  return line.starts_with("Error") || line.starts_with("panic") || line.starts_with("containerd: ") ? line : "";
}

}  // namespace

RuntimePaths Systemd::runtime() const {
  RuntimePaths paths{.runc = "/usr/local/sbin/runc",
                     .containerdConfig = "/etc/containerd/config.toml",
                     .bundles = "/run/containerd/io.containerd.runtime.v2.task/k8s.io"};
  for (const char* next : {"/usr/local/bin/runc", "/usr/sbin/runc", "/usr/bin/runc"}) {
    if (!node_.files.exists(paths.runc)) paths.runc = next;
  }
  return paths;
}

Result<> Systemd::readUnit() {
  const std::string shown = TRY(
      node_.kernel.run({"systemctl", "show", "--property=MainPID,FragmentPath,DropInPaths,ExecMainCode,ExecMainStatus",
                        "kubelet.service"}));
  unit_.clear();
  for (const std::string_view line : split(shown, '\n')) unit_.emplace(cut(line, '='));
  return {};
}

std::string Systemd::unitCommand() {
  if (unit_.empty()) std::ignore = readUnit();
  const std::string files = unit_["FragmentPath"] + " " + unit_["DropInPaths"];
  std::string command;
  for (const std::string_view file : splitAtSpaces(files)) {
    if (file == api::kDropInPath) continue;
    for (const std::string& line : unitLines(node_.files.read(file))) {
      if (const auto [key, value] = cut(line, '='); trim(key) == "ExecStart") command = trim(value);
    }
  }
  return command.starts_with('/') ? command : "";
}

Result<std::string> Systemd::obstacle() {
  const auto hasUnit = [this](const char* top) {
    return node_.files.exists(fmt::format("{}/systemd/system/kubelet.service", top));
  };
  if (std::ranges::any_of(std::array{"/etc", "/lib", "/usr/lib"}, hasUnit)) {
    // It fails while systemd is still starting.
    const Result<> read = readUnit();
    if (!failedWith(read, ErrorKind::NotFound)) TRY(read);
    if (read && !unitCommand().empty()) return "";
  }
  return "the node does not start its kubelet from a plain systemd unit named kubelet.service";
}

std::vector<OwnFile> Systemd::hooksFor(const api::KubeletSettings& settings) {
  OwnFile dropIn{.path = api::kDropInPath};
  OwnFile taskLimit{.path = api::kTaskLimitPath};
  if (plan::actsAtStart(settings)) {
    dropIn.text = fmt::format(
        "# Added by nodefit, which removes it again when the node is restored.\n"
        "[Service]\nSyslogIdentifier=kubelet\nExecStart=\nExecStart={} kubelet {}\n",
        path::kAgent, unitCommand());
  }
  if (settings.liftsTaskLimit) taskLimit.text = "# Added by nodefit.\n[Manager]\nDefaultTasksMax=infinity\n";
  return {dropIn, taskLimit};
}

Result<> Systemd::hooksChanged() {
  // Each stays if it has other files.
  for (const char* hook : {api::kDropInPath, api::kTaskLimitPath}) std::ignore = node_.files.remove(directoryOf(hook));
  TRY(node_.kernel.run({"systemctl", "daemon-reload"}));
  return {};
}

Result<> Systemd::prepareNextStart(const api::KubeletSettings& settings) {
  // Only the first release covered them for the whole node.
  return plan::actsAtStart(settings) ? Result<>() : showHost(node_);
}

Result<> Systemd::startDaemon(const Words& command) {
  const std::string unit =
      fmt::format("[Unit]\nDescription=nodefit follower\n[Service]\nExecStart={}\nRestart=on-failure\nRestartSec=2\n",
                  join(command, " "));
  TRY(node_.files.write(kDaemonUnit, unit));
  TRY(node_.kernel.run({"systemctl", "restart", "--no-block", std::string(nameOf(kDaemonUnit))}));
  return {};
}

Result<> Systemd::leaveNothing() {
  TRY(node_.files.remove(kDaemonUnit));
  return OwnProcess::leaveNothing();
}

bool Systemd::followUnit() {
  const OwnFile dropIn = hooksFor(settingsIn(node_.files, path::kSettings)).front();
  const bool isStale = !dropIn.text.empty() && !unitCommand().empty() && node_.files.read(dropIn.path) != dropIn.text;
  return isStale && node_.files.write(dropIn.path, dropIn.text) && hooksChanged();
}

std::optional<Pid> Systemd::kubeletPid() {
  const auto livePid = [this]() -> std::optional<Pid> {
    const Pid process = unit_.contains("MainPID") ? toInteger(unit_["MainPID"]).value_or(0) : 0;
    return process > 0 && node_.kernel.signal(process, Signal::None) ? std::optional(process) : std::nullopt;
  };
  if (!livePid()) std::ignore = readUnit();
  return livePid();
}

Result<> Systemd::startKubelet() {
  TRY(node_.kernel.run({"systemctl", "restart", "kubelet.service"}));
  return {};
}

bool Systemd::wasKilled() {
  // CLD_KILLED, and SIGKILL.
  return readUnit() && unit_["ExecMainCode"] == "2" && unit_["ExecMainStatus"] == "9";
}

std::string Systemd::lastError(WallTime since) {
  const std::string from = fmt::format("--since=@{}", std::chrono::system_clock::to_time_t(since));
  const auto lastErrorOf = [&](const std::string& unit) {
    const std::string journal =
        node_.kernel.run({"journalctl", "--unit=" + unit, from, "--output=cat", "--no-pager"}).value_or("");
    std::string_view last;
    for (const std::string_view line : split(journal, '\n')) {
      if (!errorIn(line).empty()) last = errorIn(line);
    }
    return std::string(last);
  };
  // A kubelet whose containerd is down says only that.
  std::string last = node_.files.exists(path::kContainerdSocket) ? "" : lastErrorOf("containerd.service");
  if (last.empty()) last = lastErrorOf("kubelet.service");
  return last.empty() ? "nothing; see journalctl -u kubelet -u containerd in the node" : last;
}

}  // namespace nodefit::agent
