#include "nodefit/api/machine.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "nodefit/api/pool.h"

namespace nodefit::api {
namespace {

constexpr auto kPhaseNames = std::to_array<std::string_view>({"Provisioning", "Running", "Deleting", "Failed"});
constexpr const char* kDeleteFirst = "nodefit.dev/delete-machine";
constexpr const char* kDeleteVolumes = "nodefit.dev/delete-volumes";
constexpr const char* kSkipDrain = "nodefit.dev/skip-drain";

MachineStatus decodeMachineStatus(const Value& status) {
  const auto* phase = std::ranges::find(kPhaseNames, status["phase"].text());
  return {.phase = static_cast<MachinePhase>(phase == kPhaseNames.end() ? 0 : phase - kPhaseNames.begin()),
          .since = parseTime(status["since"].text()).value_or(WallTime()),
          .containerId = status["containerID"].text(),
          .volume = status["volume"].text(),
          .sizeDigest = status["sizeDigest"].text(),
          .mayHaveToken = status["mayHaveToken"].isTrue(),
          .preparedAt = parseTime(status["preparedAt"].text()),
          .mayBeJoining = status["mayBeJoining"].isTrue(),
          .hasJoined = status["joined"].isTrue(),
          .hasNode = static_cast<bool>(status["nodeRef"]),
          .failures = status["failures"].integer(),
          .failureMessage = status["failureMessage"].text()};
}

}  // namespace

std::string_view nameOf(MachinePhase phase) { return kPhaseNames.at(std::to_underlying(phase)); }

Machine decodeMachine(const Value& object) {
  const Value meta = object["metadata"];
  Machine machine{.meta = decodeNamespacedMeta(object),
                  .providerId = object["spec"]["providerID"].text(),
                  .nodeLabels = object["spec"]["nodeLabels"].textMap(),
                  .isMarkedForDeletion = static_cast<bool>(meta["annotations"][kDeleteFirst]),
                  .mayDeleteVolumes = meta["annotations"][kDeleteVolumes].text() == "true",
                  .skipsDrain = meta["annotations"][kSkipDrain].text() == "true",
                  .status = decodeMachineStatus(object["status"]),
                  .conditions = decodeConditions(object["status"]),
                  .annotations = meta["annotations"].textMap()};
  for (const Value& owner : meta["ownerReferences"].items()) {
    if (owner["kind"].text() != kPoolKind) continue;
    machine.pool = joinName(meta["namespace"].text(), owner["name"].text());
    machine.poolUid = owner["uid"].text();
  }
  return machine;
}

Value encodeMachine(const Machine& machine) {
  const std::string_view pool = splitName(machine.pool).second;
  const Json owner{
      {"apiVersion", kApiVersion}, {"kind", kPoolKind}, {"name", pool}, {"uid", machine.poolUid}, {"controller", true}};
  const Json meta{{"name", machine.nodeName()},
                  {"namespace", splitName(machine.meta.name).first},
                  {"labels", {{kPoolLabel, pool}}},
                  {"ownerReferences", Json::array({owner})},
                  {"finalizers", {kFinalizer}}};
  return Value(Json{{"apiVersion", kApiVersion},
                    {"kind", kMachineKind},
                    {"metadata", meta},
                    {"spec", {{"providerID", machine.providerId}, {"nodeLabels", machine.nodeLabels}}}});
}

StringMap annotationsOf(const Machine& machine) {
  StringMap annotations = machine.annotations;
  if (machine.mayDeleteVolumes) annotations[kDeleteVolumes] = "true";
  if (machine.skipsDrain) annotations[kSkipDrain] = "true";
  return annotations;
}

Json encodeMachineStatus(const Machine& machine) {
  const MachineStatus& status = machine.status;
  Json json{{"phase", nameOf(status.phase)}};
  if (status.since != WallTime()) json["since"] = formatTime(status.since);
  if (!status.containerId.empty()) json["containerID"] = status.containerId;
  if (!status.volume.empty()) json["volume"] = status.volume;
  if (!status.sizeDigest.empty()) json["sizeDigest"] = status.sizeDigest;
  if (status.mayHaveToken) json["mayHaveToken"] = true;
  if (status.preparedAt) json["preparedAt"] = formatTime(*status.preparedAt);
  if (status.mayBeJoining) json["mayBeJoining"] = true;
  if (status.hasJoined) json["joined"] = true;
  if (status.hasNode) json["nodeRef"] = {{"kind", "Node"}, {"name", machine.nodeName()}};
  if (status.failures > 0) json["failures"] = status.failures;
  if (!status.failureMessage.empty()) json["failureMessage"] = status.failureMessage;
  return json;
}

}  // namespace nodefit::api
