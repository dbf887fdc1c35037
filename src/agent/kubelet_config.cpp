#include "kubelet_config.h"

#include <algorithm>

#include "machine.h"
#include "nodefit/plan/node/kubelet_start.h"

namespace nodefit::agent {
namespace {

/// In the order in which the kubelet reads them.
Words dropInsBelow(const Root& files, const std::string& directory) {
  Words found;
  for (const std::string& entry : files.list(directory)) {
    if (files.isDirectory(entry)) {
      // The kubelet follows no link to a directory.
      const bool isLink = nameOf(files.resolve(entry)) != nameOf(entry);
      if (!isLink) std::ranges::move(dropInsBelow(files, entry), std::back_inserter(found));
    } else if (entry.ends_with(".conf") && nameOf(entry) != kOwnDropInName) {
      found.push_back(entry);
    }
  }
  return found;
}

Words usersDropIns(const Root& files, const Words& ownCommand) {
  const std::string directory = api::flagValue(ownCommand, "config-dir").value_or("");
  return directory.empty() ? Words() : dropInsBelow(files, directory);
}

}  // namespace

Words readKubeletConfig(const Root& files, const Words& ownCommand) {
  Words texts;
  if (const auto file = api::flagValue(ownCommand, "config")) texts.push_back(files.read(*file));
  for (const std::string& file : usersDropIns(files, ownCommand)) texts.push_back(files.read(file));
  return texts;
}

std::string kubeletDirectory(const Words& ownCommand) {
  return api::flagValue(ownCommand, "root-dir").value_or("/var/lib/kubelet");
}

Result<Words> writeDropIn(Root& files, const std::string& directory, const api::KubeletSettings& settings,
                          const Words& ownCommand) {
  const plan::KubeletView view{.cpuCount = countedCpus(files),
                               .disk = files.diskSize(kubeletDirectory(ownCommand)).value_or(api::Bytes{})};
  const plan::KubeletStart start = plan::kubeletStartFor(settings, view, ownCommand);
  TRY(files.write(fmt::format("{}/{}", directory, kOwnDropInName), start.dropIn));
  return start.flags;
}

Result<Words> writeOwnDirectory(Root& files, const api::KubeletSettings& settings, const Words& ownCommand) {
  const std::string directory(cut(kOwnDirectoryFlag, '=').second);
  TRY(files.removeAll(directory));
  int number = 0;
  for (const std::string& file : usersDropIns(files, ownCommand)) {
    TRY(files.write(fmt::format("{}/10-theirs/{:04}-{}", directory, ++number, nameOf(file)), files.read(file)));
  }
  Words flags = TRY(writeDropIn(files, directory, settings, ownCommand));
  flags.emplace_back(kOwnDirectoryFlag);
  return flags;
}

}  // namespace nodefit::agent
