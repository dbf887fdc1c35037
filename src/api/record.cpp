#include "nodefit/api/record.h"

#include <nlohmann/json.hpp>

namespace nodefit::api {
namespace {

/// Format 1 had the originals alone, under the same names.
constexpr int kRecordFormat = 2;

Json encodeGoal(const Goal& goal) {
  return {{"size", encodeSize(goal.size)}, {"forced", goal.shrinkPolicy == ShrinkPolicy::Force}};
}

Result<Goal> decodeGoal(const Value& value) {
  return Goal{TRY(decodeSize(value["size"])), value["forced"].isTrue() ? ShrinkPolicy::Force : ShrinkPolicy::Safe};
}

}  // namespace

Json encodeRecord(const Record& record) {
  Json json = encodeOriginals(record.originals);
  json["format"] = kRecordFormat;
  json["binding"] = record.binding;
  json["bindingUID"] = record.bindingUid;
  if (record.settingsBeforeRestart) json["settingsBeforeRestart"] = *record.settingsBeforeRestart;
  if (record.notReadySince) json["notReadySince"] = formatTime(*record.notReadySince);
  if (const auto& trial = record.trial) {
    json["trial"] = encodeGoal(trial->goal);
    json["trial"].update({{"before", encodeLimits(trial->before)}, {"kubeletWasHealthy", trial->kubeletWasHealthy}});
  }
  if (const auto& failure = record.failure) {
    json["failure"] = encodeGoal(failure->goal);
    json["failure"].update({{"reason", nameOf(failure->cause.reason)}, {"message", failure->cause.message}});
  }
  return json;
}

Result<Record> decodeRecord(const Value& value) {
  const std::int64_t format = value["format"].integer();
  if (format < 1 || format > kRecordFormat) return fail(ErrorKind::Invalid, "its format is {}", format);
  Record record{.originals = TRY(decodeOriginals(value)),
                .binding = value["binding"].text(),
                .bindingUid = value["bindingUID"].text(),
                .notReadySince = parseTime(value["notReadySince"].text())};
  if (const Value settings = value["settingsBeforeRestart"]) record.settingsBeforeRestart = settings.text();
  if (const Value trial = value["trial"]) {
    record.trial = {TRY(decodeGoal(trial)), TRY(decodeLimits(trial["before"])), trial["kubeletWasHealthy"].isTrue()};
  }
  if (const Value failure = value["failure"]) {
    record.failure = {TRY(decodeGoal(failure)), {reasonNamed(failure["reason"].text()), failure["message"].text()}};
  }
  return record;
}

}  // namespace nodefit::api
