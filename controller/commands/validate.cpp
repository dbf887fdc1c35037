#include "commands/commands.h"
#include "input/manifest_files.h"
#include "output/terminal.h"

namespace nodefit::commands {

Result<> validate(const Options& options, const std::stop_token& /*stop*/) {
  const plan::Manifests files = TRY(readManifests(options.files, {.recursive = options.recursive, .asKubectl = true}));
  for (const api::Profile& profile : files.profiles) {
    sayStep(Tone::Good, fmt::format("{} is valid: {}", profile.meta.name, profile.spec.text()));
  }
  for (const api::Pool& pool : files.pools) {
    sayStep(Tone::Good, fmt::format("pool {} is valid: {}", pool.meta.name, pool.spec.text()));
  }
  return {};
}

}  // namespace nodefit::commands
