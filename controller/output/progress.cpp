#include "output/progress.h"

namespace nodefit::commands {

std::string briefly(const api::Size& size) {
  api::Limits limits = size.limits;
  if (limits.swap == api::Bytes{}) limits.swap.reset();
  std::vector<std::string> parts;
  if (!limits.empty()) parts.push_back(limits.text());
  std::vector<std::string> advertised;
  for (const auto& [resource, amount] : size.capacity) {
    const bool isRoutine = size.capacity.size() > 2 && (resource == api::kPods || resource == api::kStorage);
    if (!isRoutine) advertised.push_back(fmt::format("{} {}", resource, api::roughly(resource, amount)));
  }
  if (!advertised.empty()) parts.push_back("shows " + join(advertised, ", "));
  // A copy of a real Node has many of each.
  const bool isCopy = size.capacity.size() > 2;
  if (!size.taints.empty() && !isCopy) parts.push_back(counted(size.taints.size(), "taint"));
  if (!size.labels.empty() && !isCopy) parts.push_back(counted(size.labels.size(), "label"));
  return parts.empty() ? "with no size" : join(parts, "; ");
}

void sayCommitment(const std::string& nodeName, const plan::Commitment& commitment) {
  const std::string line = fmt::format("{}: {}", nodeName, commitment.text());
  if (commitment.isOver()) {
    sayStep(Tone::Waiting, line);
  } else {
    say(line + ".");
  }
}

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
