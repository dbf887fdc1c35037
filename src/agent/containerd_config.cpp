#include "containerd_config.h"

#include <fnmatch.h>
#include <toml++/toml.h>

#include <algorithm>

namespace nodefit::agent {
namespace {

std::vector<std::string> filesMatching(const Root& files, const std::string& pattern) {
  std::vector<std::string> matches = files.list(directoryOf(pattern));
  std::erase_if(matches,
                [&pattern](const std::string& file) { return fnmatch(pattern.c_str(), file.c_str(), 0) != 0; });
  return matches;
}

}  // namespace

Result<ContainerdRuntime> readContainerdRuntime(const Root& files, const std::string& config) {
  ContainerdRuntime runtime;
  std::vector<std::string> order{config};
  for (std::size_t i = 0; i < order.size(); ++i) {
    const std::string file = order[i];
    toml::table table;
    try {
      table = toml::parse(files.read(file));
    } catch (const toml::parse_error& error) {
      return fail(ErrorKind::Invalid, "{}:{} is not TOML", file, error.source().begin.line);
    }
    // The plugin's name in versions 1, 2 and 3 of the configuration.
    for (const char* plugin : {"cri", "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"}) {
      const auto settings = table["plugins"][plugin]["containerd"];
      runtime.defaultName = settings["default_runtime_name"].value_or(runtime.defaultName);
      runtime.runcBinary = settings["runtimes"]["runc"]["options"]["BinaryName"].value_or(runtime.runcBinary);
    }
    for (std::size_t index = 0; const auto pattern = table["imports"][index].value<std::string>(); ++index) {
      const std::string whole =
          pattern->starts_with('/') ? *pattern : fmt::format("{}/{}", directoryOf(file), *pattern);
      for (const std::string& match : filesMatching(files, whole)) {
        if (std::ranges::count(order, files.resolve(match)) == 0) order.push_back(files.resolve(match));
      }
    }
  }
  return runtime;
}

}  // namespace nodefit::agent
