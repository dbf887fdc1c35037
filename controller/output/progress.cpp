#include "output/progress.h"

namespace nodefit::commands {

void Progress::update(const std::string& key, Tone tone, const std::string& line) {
  if (std::exchange(said_[key], line) != line) sayStep(tone, line);
}

void Progress::update(const api::Binding& binding, Duration patience) {
  const auto [reason, message] = binding.currentCondition();
  const std::string& node = binding.assignment.nodeName;
  const std::string key = "nrb/" + binding.meta.name;
  auto& [what, since] = lasting_[key];
  if (std::exchange(what, message) != message) since = Clock::now();
  const auto lasted = Clock::now() - since;
  if (reason == api::Reason::Waiting && lasted > kNoticeable) {
    update(key, Tone::Waiting, fmt::format("{}: {}", node, message));
  }
  if (api::isInProgress(reason) || api::isReady(reason) || lasted < patience) return;
  update(key, toneOf(reason), fmt::format("{}: {}: {}", node, api::nameOf(reason), message));
}

}  // namespace nodefit::commands
