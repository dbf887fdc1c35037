#include "input/selector_flags.h"

#include <algorithm>

namespace nodefit::commands {
namespace {

using enum api::Selector::Operator;

Result<api::Selector::Requirement> readRequirement(std::string_view term) {
  std::string_view key = term;
  api::Selector::Requirement requirement{.op = Exists};
  if (term.ends_with(')') && term.contains('(')) {
    const auto [head, list] = cut(term.substr(0, term.size() - 1), '(');
    const auto [name, word] = cut(trim(head), ' ');
    key = trim(word) == "in" || trim(word) == "notin" ? name : "";
    requirement.op = trim(word) == "in" ? In : NotIn;
    for (const std::string_view value : split(list, ',')) requirement.values.emplace_back(trim(value));
  } else if (term.contains('=')) {
    const auto [name, value] = cut(term, '=');
    requirement.op = name.ends_with('!') ? NotIn : In;
    key = name.substr(0, name.size() - (name.ends_with('!') ? 1 : 0));
    requirement.values.emplace_back(trim(value.substr(value.starts_with('=') ? 1 : 0)));
  } else if (term.starts_with('!')) {
    key = term.substr(1);
    requirement.op = DoesNotExist;
  }
  requirement.key = trim(key);
  if (api::isQualifiedName(requirement.key) && std::ranges::all_of(requirement.values, api::isLabelValue)) {
    return requirement;
  }
  return fail(ErrorKind::Invalid, "{} is not a label selector; write such as tier=a, 'zone in (b,c)' or '!gpu'",
              quote(term));
}

}  // namespace

void selectRole(plan::SetRequest& request, std::string_view role) {
  const bool workers = role == "worker";
  request.groupName = workers ? "set-workers" : "set-control-plane";
  request.selector = {{{std::string(api::kControlPlaneLabel), workers ? DoesNotExist : Exists}}};
}

Result<> selectByLabels(plan::SetRequest& request, std::string_view text) {
  request.selector = {};
  std::size_t start = 0;
  bool inList = false;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && (text[i] == '(' || text[i] == ')')) inList = text[i] == '(';
    if (i < text.size() && (text[i] != ',' || inList)) continue;
    request.selector.requirements.push_back(TRY(readRequirement(trim(text.substr(start, i - start)))));
    start = i + 1;
  }
  // The hash tells apart selectors that differ only in their punctuation.
  request.groupName = fmt::format("set-{}-{}", asNamePart(text.substr(0, 40)), shortHash(text));
  return {};
}

}  // namespace nodefit::commands
