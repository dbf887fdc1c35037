#include "input/node_files.h"

#include "nodefit/document/file.h"
#include "nodefit/document/yaml.h"

namespace nodefit::commands {

Result<std::vector<api::ModelNode>> readModelNodes(const std::string& path) {
  constexpr std::string_view kFix = "use `kubectl get nodes -o yaml`";
  const std::string source = path == "-" ? "<stdin>" : path;
  std::string text = TRY(readFile(path == "-" ? "/dev/stdin" : path, kMaxNodeFileBytes));
  const std::string start = text.substr(0, 2000);
  // `kubectl cluster-info dump` prints its Nodes first, and then other lists and the pods' logs.
  const std::size_t endOfList = start.contains(R"(    "kind": "NodeList")") ? text.find("\n}") : std::string::npos;
  if (endOfList != std::string::npos) text.resize(endOfList + 2);
  if (text.contains("\n==== START logs for container")) {
    return fail(ErrorKind::Invalid, "{}: this is a dump of a whole cluster, with its logs; {}", source, kFix);
  }
  if (start.contains("Name:  ") && start.contains("\nRoles:  ")) {
    return fail(ErrorKind::Invalid, "{}: this is describe's output: {}", source, kFix);
  }
  std::vector<api::ModelNode> nodes;
  std::optional<Error> passedOver;
  TRY(visitListItems(text, source, [&](const Value& object) {
    // A Node that is still joining has no capacity yet, and a support bundle may hold other objects too.
    Result<api::ModelNode> node = api::decodeModelNode(object);
    if (!node && !passedOver) passedOver = node.error();
    if (node) nodes.push_back(*std::move(node));
  }));
  if (!nodes.empty()) return nodes;
  return fail(ErrorKind::Invalid, "{}: {}; {}", source, passedOver ? passedOver->message : "it holds no Node", kFix);
}

}  // namespace nodefit::commands
