#include "kubelet_config.h"

#include <algorithm>

#include "machine.h"
#include "nodefit/plan/node/kubelet_start.h"

namespace nodefit::agent {
namespace {

/// In the order in which the kubelet reads them.
Words dropInsBelow(const Root& files, const std::string& folder) {
  Words found;
  for (const std::string& entry : files.list(folder)) {
    if (files.isFolder(entry)) {
      // The kubelet follows no link to a folder.
      const bool isLink = nameOf(files.resolve(entry)) != nameOf(entry);
      if (!isLink) std::ranges::move(dropInsBelow(files, entry), std::back_inserter(found));
    } else if (entry.ends_with(".conf") && nameOf(entry) != kOwnDropInName) {
      found.push_back(entry);
    }
  }
  return found;
}

Words usersDropIns(const Root& files, const Words& ownCommand) {
  const std::string folder = api::flagValue(ownCommand, "config-dir").value_or("");
  return folder.empty() ? Words() : dropInsBelow(files, folder);
}

}  // namespace

Words readKubeletConfig(const Root& files, const Words& ownCommand) {
  Words texts;
  if (const auto file = api::flagValue(ownCommand, "config")) texts.push_back(files.read(*file));
  for (const std::string& file : usersDropIns(files, ownCommand)) texts.push_back(files.read(file));
  return texts;
}

std::string kubeletFolder(const Words& ownCommand) {
  return api::flagValue(ownCommand, "root-dir").value_or("/var/lib/kubelet");
}

Result<Words> writeDropIn(Root& files, const std::string& folder, const api::KubeletSettings& settings,
                          const Words& ownCommand) {
  const plan::KubeletView view{.cpuCount = countedCpus(files),
                               .disk = files.diskSize(kubeletFolder(ownCommand)).value_or(api::Bytes{})};
  const plan::KubeletStart start = plan::kubeletStartFor(settings, view, ownCommand);
  TRY(files.write(fmt::format("{}/{}", folder, kOwnDropInName), start.dropIn));
  return start.flags;
}

Result<Words> writeOwnFolder(Root& files, const api::KubeletSettings& settings, const Words& ownCommand) {
  const std::string folder(cut(kOwnFolderFlag, '=').second);
  TRY(files.removeAll(folder));
  int number = 0;
  for (const std::string& file : usersDropIns(files, ownCommand)) {
    TRY(files.write(fmt::format("{}/10-theirs/{:04}-{}", folder, ++number, nameOf(file)), files.read(file)));
  }
  Words flags = TRY(writeDropIn(files, folder, settings, ownCommand));
  flags.emplace_back(kOwnFolderFlag);
  return flags;
}

}  // namespace nodefit::agent
