#include "nodefit/runtime/record_file.h"

#include <nlohmann/json.hpp>

#include "nodefit/runtime/agent_client.h"

namespace nodefit::runtime {

Result<api::Record> loadRecord(const Located& node) {
  const std::string text = TRY(node.engine->api().readFile(node.container->id, api::kRecordPath));
  if (const auto& agent = node.container->agent) {
    agent->isAbsent |= text.empty();
    agent->wouldStay = !text.empty();
  }
  return recordIn(text, node);
}

Result<api::Record> recordIn(const std::string& text, const Located& node) {
  api::Record none{.originals = {.containerId = node.container->id, .engineId = node.engine->host().engineId}};
  if (text.empty()) return none;
  const Value file = Value::parse(text).value_or(Value());
  if (file["containerID"] && file["containerID"].text() != node.container->id) return none;
  if (Result<api::Record> record = api::decodeRecord(file)) return record;
  return fail(ErrorKind::Invalid,
              "{} in {} is damaged or from a later nodefit; upgrade, or remove the file to take the "
              "present limits as the originals",
              api::kRecordPath, node.container->name);
}

Result<> storeRecord(const Located& node, const api::Record& record) {
  const auto write = [&node](const std::string& text) {
    return node.engine->api().writeFile(node.container->id, api::kRecordPath, text);
  };
  if (!record.empty()) return write(serialize(api::encodeRecord(record), 2) + "\n");
  if (node.container->running) {
    const Result<api::Done> left = askAgent(*node.engine, *node.container, api::Leave{});
    if (left) return {};
    if (!failedWith(left, ErrorKind::Stuck) && !failedWith(left, ErrorKind::NotFound)) TRY(left);
  }
  // The archive API cannot remove a file.
  TRY(blankAgent(*node.engine, *node.container));
  return write("");
}

}  // namespace nodefit::runtime
