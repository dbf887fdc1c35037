#include "hosts_file.h"

#include <set>

namespace nodefit::agent {
namespace {

constexpr const char* kHosts = "/etc/hosts";

/// An address, and then its names.
std::vector<std::string_view> hostsEntry(std::string_view line) { return splitAtSpaces(cut(line, '#').first); }

}  // namespace

Result<> saveHostsFile(Root& files) { return files.write(kSavedHosts, files.read(kHosts)); }

Result<> restoreHostsFile(const System& node) {
  const bool isRecent = node.files.modified(kSavedHosts) > node.kernel.now() - std::chrono::minutes(10);
  if (!isRecent) return node.files.remove(kSavedHosts);
  const std::string present = node.files.read(kHosts);
  std::set<std::string_view> known;
  for (const std::string_view line : split(present, '\n')) {
    for (const std::string_view word : hostsEntry(line)) known.insert(word);
  }
  const std::string saved = node.files.read(kSavedHosts);
  std::string added;
  for (const std::string_view line : split(saved, '\n')) {
    const std::vector<std::string_view> entry = hostsEntry(line);
    for (std::size_t name = 1; name < entry.size(); ++name) {
      if (!known.contains(entry[name])) added += fmt::format("{}\t{}\n", entry.front(), entry[name]);
    }
  }
  return added.empty() ? Result<>() : node.files.overwrite(kHosts, fmt::format("{}\n{}", trim(present), added));
}

}  // namespace nodefit::agent
