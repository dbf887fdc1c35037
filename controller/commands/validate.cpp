#include "commands/commands.h"
#include "input/profile_files.h"
#include "output/terminal.h"

namespace nodefit::commands {

Result<> validate(const Options& options, const std::stop_token& /*stop*/) {
  for (const api::Profile& profile :
       TRY(readProfileFiles(options.files, {.recursive = options.recursive, .asKubectl = true}))) {
    sayStep(Tone::Good, fmt::format("{} is valid: {}", profile.meta.name, profile.spec.text()));
  }
  return {};
}

}  // namespace nodefit::commands
