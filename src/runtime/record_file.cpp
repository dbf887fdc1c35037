#include "nodefit/runtime/record_file.h"

#include <nlohmann/json.hpp>

#include "nodefit/runtime/agent_client.h"

namespace nodefit::runtime {
namespace {

Result<> removeRecord(const Located& node) {
  if (node.container->running) {
    const Result<api::Done> left = askAgent(*node.engine, *node.container, api::Leave{});
    if (left) return {};
    if (!failedWith(left, ErrorKind::Stuck) && !failedWith(left, ErrorKind::NotFound)) TRY(left);
  }
  // The archive API cannot remove a file.
  TRY(blankAgent(*node.engine, *node.container));
  return node.engine->api().writeFile(node.container->id, api::kRecordPath, "");
}

}  // namespace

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

Result<api::Record> storeRecord(const Located& node, const api::Record& record) {
  if (record.empty()) {
    TRY(removeRecord(node));
    return loadRecord(node);
  }
  const EngineApi& engine = node.engine->api();
  const std::string& id = node.container->id;
  const std::string text = serialize(api::encodeRecord(record), 2) + "\n";
  const Result<std::int64_t> sizeBefore = engine.sizeOfFile(id, api::kRecordPath);
  TRY(engine.writeFile(id, api::kRecordPath, text));

  // A size that has changed to that of our text shows that the write took effect. Any other case needs a read.
  const bool changesSize = sizeBefore && *sizeBefore != std::ssize(text);
  if (!changesSize || engine.sizeOfFile(id, api::kRecordPath) != std::ssize(text)) return loadRecord(node);
  if (const auto& agent = node.container->agent) agent->wouldStay = true;
  return recordIn(text, node);
}

}  // namespace nodefit::runtime
