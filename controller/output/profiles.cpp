#include "output/profiles.h"

#include <nlohmann/json.hpp>

#include "nodefit/document/yaml.h"
#include "output/terminal.h"

namespace nodefit::commands {
namespace {

void sayObjects(const std::vector<Value>& objects, const std::string& format) {
  Json items = Json::array();
  std::vector<std::string> documents;
  for (const Value& object : objects) {
    items.push_back(object.json());
    documents.emplace_back(trim(toYaml(object.json())));
  }
  const Json whole = items.size() == 1 ? items.front() : Json{{"apiVersion", "v1"}, {"kind", "List"}, {"items", items}};
  sayDocument(format == "json" ? serialize(whole, 2) : join(documents, "\n---\n"));
}

}  // namespace

void sayProfiles(const plan::ChangeSet& changes, const std::string& format) {
  std::vector<Value> objects;
  for (const plan::Change& change : changes) {
    if (change.storesProfile() || change.storesPool()) objects.push_back(plan::portableContentOf(change.after));
  }
  sayObjects(objects, format);
}

void sayExport(const plan::Export& exported, const std::string& format) {
  std::string comment;
  for (const auto& [node, labels] : exported.nodeLabels) {
    comment += "#   kubectl label --overwrite node " + node;
    for (const auto& [key, value] : labels) comment += fmt::format(" {}={}", key, value);
    comment += "\n";
  }
  if (!comment.empty()) {
    comment.insert(0, "# These profiles select Nodes by labels. Where a new cluster lacks them, run this first:\n");
    if (format != "json") sayDocument(trim(comment));
    if (format == "json" || !outputIsTerminal()) fmt::print(stderr, "{}", comment);
  }
  std::vector<Value> objects = exported.profiles;
  objects.insert(objects.end(), exported.pools.begin(), exported.pools.end());
  sayObjects(objects, format);
}

}  // namespace nodefit::commands
