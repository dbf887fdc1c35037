#include "nodefit/runtime/originals_file.h"

#include <nlohmann/json.hpp>

#include "nodefit/runtime/agent_client.h"

namespace nodefit::runtime {
namespace {

using api::kOriginalsPath;

constexpr int kOriginalsFormat = 1;

}  // namespace

Result<api::Originals> loadOriginals(const Located& node) {
  api::Originals none{.containerId = node.container->id, .engineId = node.engine->host().engineId};
  const std::string text = TRY(node.engine->api().readFile(node.container->id, kOriginalsPath));
  if (text.empty()) return none;
  const Value file = Value::parse(text).value_or(Value());
  if (file["containerID"] && file["containerID"].text() != node.container->id) return none;
  Result<api::Originals> originals = api::decodeOriginals(file);
  if (file["format"].integer() == kOriginalsFormat && originals) return originals;
  return fail(ErrorKind::Invalid,
              "{} in {} is damaged or from a later nodefit; upgrade, or remove the file to take the "
              "present limits as the originals",
              kOriginalsPath, node.container->name);
}

Result<> storeOriginals(const Located& node, const api::Originals& originals) {
  const EngineApi& api = node.engine->api();
  const std::string& id = node.container->id;
  if (originals.empty()) {
    if (node.container->running) {
      const Result<api::Done> left = askAgent(*node.engine, *node.container, api::Leave{});
      if (left) return {};
      if (!failedWith(left, ErrorKind::Stuck) && !failedWith(left, ErrorKind::NotFound)) TRY(left);
    }
    TRY(blankAgent(*node.engine, *node.container));
    return api.writeFile(id, kOriginalsPath, "");  // The archive API cannot remove a file.
  }
  Json file = api::encodeOriginals(originals);
  file["format"] = kOriginalsFormat;
  return api.writeFile(id, kOriginalsPath, serialize(file, 2) + "\n");
}

}  // namespace nodefit::runtime
