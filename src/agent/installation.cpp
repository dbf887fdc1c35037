#include "installation.h"

#include <algorithm>

#include "enforcer.h"
#include "hosts_file.h"
#include "migration.h"
#include "paths.h"
#include "residence.h"

namespace nodefit::agent {
namespace {

bool isInPlace(const Root& files, const OwnFile& file) {
  return file.text.empty() ? !files.exists(file.path) : files.read(file.path) == file.text;
}

}  // namespace

OwnFile agentAt(const Root& files, const std::string& file, bool wanted) {
  return {.path = file, .text = wanted ? files.read(path::kSelf) : "", .mode = Root::kExecutable};
}

Result<bool> putFile(Root& files, const OwnFile& file) {
  if (isInPlace(files, file)) return false;
  TRY(file.text.empty() ? files.remove(file.path) : files.replace(file.path, file.text, file.mode));
  return true;
}

Result<> install(const System& node, Launcher& launcher, const api::KubeletSettings& settings, bool wasInterrupted) {
  const OwnFile settingsFile{.path = path::kSettings, .text = settings.text()};
  if (!settings.empty()) {
    const bool isNewAgent = TRY(putFile(node.files, agentAt(node.files, path::kAgent, true)));
    if (isNewAgent) TRY(stopDaemon(node));
    std::ignore = TRY(putFile(node.files, settingsFile));
  }
  bool hooksChanged = wasInterrupted;
  for (const OwnFile& hook : launcher.hooksFor(settings)) hooksChanged |= TRY(putFile(node.files, hook));
  if (hooksChanged) TRY(launcher.hooksChanged());
  TRY(removeScripts(node, launcher.runtime()));
  std::ignore = TRY(putFile(node.files, settingsFile));
  return {};
}

bool isOutdated(const Root& files, Launcher& launcher, const api::KubeletSettings& settings) {
  if (settings.empty()) return false;
  std::vector<OwnFile> wanted = launcher.hooksFor(settings);
  wanted.push_back(agentAt(files, path::kAgent, true));
  return hasScripts(files) ||
         !std::ranges::all_of(wanted, [&files](const auto& file) { return isInPlace(files, file); });
}

Result<> uninstall(const System& node, Launcher& launcher) {
  TRY(launcher.leaveNothing());
  const bool restartsAlone = launcher.howItRestarts() == api::Restart::Alone;
  for (const std::string& entry : node.files.list(path::kRun)) {
    // k3s keeps the size that it started with, and the node must be able to say so until it restarts.
    if (restartsAlone || entry != path::kStarted) TRY(node.files.removeAll(entry));
  }
  for (const std::string& entry : node.files.list(path::kHome)) {
    const bool isForNextStart = entry == kSavedHosts && node.files.exists(launcher.hooksFor({}).front().path);
    if (!isForNextStart && entry != path::kUnfinished) TRY(node.files.removeAll(entry));
  }
  TRY(node.files.remove(path::kUnfinished));
  for (const char* directory : {path::kRun, path::kHome}) std::ignore = node.files.remove(directory);
  return {};
}

Result<> removeAfterRestore(const System& node, Launcher& launcher) {
  TRY(install(node, launcher, {}, /*wasInterrupted=*/false));
  TRY(uninstall(node, launcher));
  return leaveUnlessSized(node);
}

}  // namespace nodefit::agent
