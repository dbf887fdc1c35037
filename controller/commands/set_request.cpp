#include "commands/set_request.h"

#include "nodefit/api/node.h"

namespace nodefit::commands {

Result<> selectRole(SetRequest& request, std::string_view role) {
  const bool workers = role == "worker";
  request.groupName = workers ? "set-workers" : "set-control-plane";
  request.selector = TRY(parseSelector(fmt::format("{}{}", workers ? "!" : "", api::kControlPlaneLabel)));
  return {};
}

Result<> selectByLabels(SetRequest& request, const std::string& selector) {
  request.selector = TRY(parseSelector(selector));
  // The hash tells apart selectors that differ only in their punctuation.
  request.groupName = fmt::format("set-{}-{}", asNamePart(selector.substr(0, 40)), sha256Hex(selector).substr(0, 4));
  return {};
}

}  // namespace nodefit::commands
