#include "nodefit/api/selector.h"

#include <algorithm>

#include "nodefit/document/text.h"

namespace nodefit::api {
namespace {

bool isLowerOrDigit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool isLetterOrDigit(char c) { return isLowerOrDigit(c) || (c >= 'A' && c <= 'Z'); }

bool isWord(std::string_view text, bool (*isEdge)(char), std::string_view inner) {
  return !text.empty() && isEdge(text.front()) && isEdge(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return isEdge(c) || inner.contains(c); });
}

}  // namespace

Selector Selector::of(const StringMap& labels) {
  Selector selector;
  for (const auto& [key, value] : labels) selector.requirements.push_back({key, Operator::In, {value}});
  return selector;
}

bool Selector::matches(const StringMap& labels) const {
  return std::ranges::all_of(requirements, [&labels](const Requirement& requirement) {
    const auto label = labels.find(requirement.key);
    const bool present = label != labels.end();
    const bool listed = present && std::ranges::count(requirement.values, label->second) > 0;
    switch (requirement.op) {
      case Operator::In: return listed;
      case Operator::NotIn: return !listed;
      case Operator::Exists: return present;
      case Operator::DoesNotExist: return !present;
    }
    return false;
  });
}

bool isDnsSubdomain(std::string_view text) {
  return text.size() <= 253 &&
         std::ranges::all_of(split(text, '.'), [](std::string_view part) { return isWord(part, isLowerOrDigit, "-"); });
}

bool isQualifiedName(std::string_view text) {
  if (!text.contains('/')) return !text.empty() && isLabelValue(text);
  const auto [prefix, name] = cut(text, '/');
  return isDnsSubdomain(prefix) && !name.empty() && isLabelValue(name);
}

bool isLabelValue(std::string_view text) {
  return text.empty() || (text.size() <= 63 && isWord(text, isLetterOrDigit, "-_."));
}

}  // namespace nodefit::api
