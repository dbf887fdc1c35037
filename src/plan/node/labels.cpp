#include "nodefit/plan/node/labels.h"

#include <algorithm>

namespace nodefit::plan {
namespace {

/// Gives the taint of this identity a value, or with none removes it. Returns the value that it had.
std::optional<std::string> exchangeTaint(api::Taints& taints, const std::string& identity,
                                         const std::optional<std::string>& value) {
  const auto found = std::ranges::find(taints, identity, &api::Taint::identity);
  if (found == taints.end()) {
    const auto [key, effect] = cut(identity, ':');
    if (value) taints.push_back({std::string(key), *value, std::string(effect)});
    return std::nullopt;
  }
  std::string before = found->value;
  if (value) found->value = *value;
  if (!value) taints.erase(found);
  return before;
}

}  // namespace

std::optional<api::Node::Labelling> labellingFor(const api::Size& size, const api::Node& node) {
  const api::Node::Labelling& present = node.state.labelling;
  const bool hasNoPart = size.labels.empty() && size.taints.empty() && present.replaced.empty();
  if (hasNoPart) return std::nullopt;

  api::Node::Labelling next{.labels = node.state.labels, .taints = present.taints};
  for (const auto& [key, value] : size.labels) {
    next.replaced.labels[key] = next.labels.contains(key) ? std::optional(next.labels[key]) : std::nullopt;
    next.labels[key] = value;
  }
  for (const api::Taint& taint : size.taints) {
    const std::optional<std::string> found = exchangeTaint(next.taints, taint.identity(), taint.value);
    const auto noted = present.replaced.taints.find(taint.identity());
    next.replaced.taints[taint.identity()] = noted == present.replaced.taints.end() ? found : noted->second;
  }
  for (const auto& [identity, original] : present.replaced.taints) {
    if (!next.replaced.taints.contains(identity)) exchangeTaint(next.taints, identity, original);
  }
  return next == present ? std::nullopt : std::optional(next);
}

api::Taints evictingTaints(const api::Node::Labelling& next, const api::Node& node) {
  api::Taints gained = next.taints;
  std::erase_if(gained, [&node](const api::Taint& taint) {
    return taint.effect != "NoExecute" || std::ranges::count(node.state.labelling.taints, taint) > 0;
  });
  return gained;
}

}  // namespace nodefit::plan
