#include "commands/journal.h"

#include <nlohmann/json.hpp>

#include "commands/terminal.h"

namespace nodefit::commands {
namespace {

/// A ConfigMap holds 1 MiB.
constexpr std::int64_t kCommandsKept = 50;

/// Without what the API server adds, and without a `--force` that was left behind.
Value asWritten(const Value& profile) {
  if (!profile || profile["metadata"]["deletionTimestamp"]) return {};
  const Value meta = profile["metadata"];
  StringMap annotations = meta["annotations"].textMap();
  for (const char* ours : {kLastApplied, kPreviousSpec}) annotations.erase(ours);
  return Value(Json{
      {"apiVersion", api::kApiVersion},
      {"kind", api::kProfileKind},
      {"metadata", {{"name", meta["name"].text()}, {"labels", meta["labels"].textMap()}, {"annotations", annotations}}},
      {"spec", lastingSpecOf(profile)}});
}

Value presentOf(const StoredProfiles& stored, const std::string& name) {
  return stored.contains(name) ? asWritten(stored.at(name)) : Value();
}

bool haveSameSpec(const Value& one, const Value& other) {
  return one && other ? api::decodeProfile(one).spec == api::decodeProfile(other).spec : !one && !other;
}

void addReturnTo(const Value& before, const std::string& name, Change& change) {
  if (before) {
    change.stored.push_back({before, api::decodeProfile(before)});
  } else {
    change.deleted.insert(name);
  }
}

/// The second release kept the previous spec on the profile itself, and none on a profile that it had made.
Result<> addUndoOfSecondRelease(const Value& profile, Change& change) {
  const std::string name = profile["metadata"]["name"].text();
  const Value previous = profile["metadata"]["annotations"][kPreviousSpec];
  const bool isAsMade = profile["metadata"]["generation"].integer() == 1;
  if (lastWriterOf(profile) != kOwnManager || !(previous || isAsMade)) {
    return fail(ErrorKind::Invalid,
                "no command of nodefit's made the last change to profile {0}; change it where it came from, or remove "
                "it with `nodefit delete {0}`",
                name);
  }
  Json before;
  if (previous) {
    before = profile.json();
    before["spec"] = TRY(within(fmt::format("{} of {}", kPreviousSpec, name), Value::parse(previous.text()))).json();
    if (isMadeBySet(profile)) before["spec"].erase("shrinkPolicy");
  }
  addReturnTo(asWritten(Value(before)), name, change);
  return {};
}

}  // namespace

Journal Journal::parse(std::string_view text) {
  const Value root = Value::parse(text).value_or(Value());
  Journal journal;
  journal.lastCommand_ = root["lastCommand"].integer();
  for (const auto& [name, entry] : root["profiles"].members()) {
    journal.entries_[name] = {entry["command"].integer(), entry["before"], entry["after"]};
  }
  journal.labellingCommand_ = root["labellingCommand"].integer();
  journal.labelledFor_ = root["labelledFor"].textList();
  for (const Value& edit : root["nodeLabels"].items()) {
    journal.nodeLabels_.push_back(
        {edit["node"].text(), edit["key"].text(), edit["before"].text(), edit["after"].text()});
  }
  return journal;
}

std::string Journal::text() const {
  Json root{{"lastCommand", lastCommand_}, {"labellingCommand", labellingCommand_}, {"labelledFor", labelledFor_}};
  for (const auto& [node, key, before, after] : nodeLabels_) {
    root["nodeLabels"].push_back({{"node", node}, {"key", key}, {"before", before}, {"after", after}});
  }
  for (const auto& [name, entry] : entries_) {
    root["profiles"][name] = {
        {"command", entry.command}, {"before", entry.before.json()}, {"after", entry.after.json()}};
  }
  return serialize(root);
}

Journal Journal::after(const Change& change, const StoredProfiles& stored) const {
  Journal next = *this;
  const auto note = [&](const std::string& name, const Value& written) {
    Value before = presentOf(stored, name);
    if (haveSameSpec(before, written)) return;
    // A spec that was refused is no size to go back to.
    const bool isOurs = before && entries_.contains(name) && haveSameSpec(entries_.at(name).after, before);
    const auto wasRefused = [&] {
      return api::meaningOf(api::decodeProfile(stored.at(name)).conditions.ready.reason).rollBack ==
             api::RollBack::AtOnce;
    };
    if (isOurs && written && wasRefused() && !haveSameSpec(entries_.at(name).before, written)) {
      before = entries_.at(name).before;
    }
    next.lastCommand_ = lastCommand_ + 1;
    next.entries_[name] = {next.lastCommand_, before, written};
  };
  for (const ProfileFile& file : change.stored) note(file.profile.meta.name, asWritten(file.object));
  for (const std::string& name : change.deleted) note(name, {});
  if (!change.nodeLabels.empty()) {
    next.labellingCommand_ = next.lastCommand_ = lastCommand_ + 1;
    next.labelledFor_ = next.namesOf(next.lastCommand_);
    next.nodeLabels_ = change.nodeLabels;
  }
  std::erase_if(next.entries_,
                [&next](const auto& entry) { return entry.second.command <= next.lastCommand_ - kCommandsKept; });
  return next;
}

Result<Change> Journal::undo(const std::vector<std::string>& names, const StoredProfiles& stored) const {
  const std::vector<std::string> listed = names.empty() ? namesOf(lastCommand_) : names;
  const std::set<std::string> meant(listed.begin(), listed.end());
  Change change;
  const auto isUndoneWithLabels = [&](const std::string& name) {
    return meant.contains(name) && entries_.contains(name) && entries_.at(name).command == labellingCommand_;
  };
  const bool meansLabels = names.empty()
                               ? labellingCommand_ == lastCommand_
                               : !labelledFor_.empty() && std::ranges::all_of(labelledFor_, isUndoneWithLabels);
  for (const auto& [node, key, before, after] : meansLabels ? nodeLabels_ : std::vector<LabelEdit>()) {
    change.nodeLabels.push_back({node, key, after, before});
  }
  if (meant.empty() && change.nodeLabels.empty()) {
    return fail(ErrorKind::NotFound, "there is no command to take back in this cluster");
  }
  for (const std::string& name : meant) {
    if (!entries_.contains(name) && !stored.contains(name)) {
      return fail(ErrorKind::NotFound, "there is no profile {}; see `kubectl get nrp`", quote(name));
    }
    if (!entries_.contains(name)) {
      TRY(addUndoOfSecondRelease(stored.at(name), change));
      continue;
    }
    const Entry& entry = entries_.at(name);
    const Value present = presentOf(stored, name);
    // A command that was cut short may never have got as far as this profile.
    if (!haveSameSpec(present, entry.after) && !haveSameSpec(present, entry.before)) {
      return fail(
          ErrorKind::Invalid,
          "somebody else has {} profile {} since nodefit's command, so nothing was taken back; change it by hand",
          present ? "changed" : "deleted", name);
    }
    if (present || entry.before) addReturnTo(entry.before, name, change);
  }
  return change;
}

std::vector<std::string> Journal::namesOf(std::int64_t command) const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : entries_) {
    if (entry.command == command) names.push_back(name);
  }
  return names;
}

bool Journal::isAheadOf(const StoredProfiles& stored) const {
  return std::ranges::any_of(entries_, [&](const auto& named) {
    const auto& [name, entry] = named;
    return entry.command == lastCommand_ && haveSameSpec(presentOf(stored, name), entry.before);
  });
}

Result<Found> readFound(kube::Client& client, const std::stop_token& stop) {
  constexpr Duration kLongestWrite = std::chrono::seconds(2);
  for (const Time began = Clock::now();;) {
    Found found;
    const Result<Value> map = client.get(kJournalPath);
    if (!failedWith(map, ErrorKind::NotFound) && !failedWith(map, ErrorKind::Denied)) TRY(map);
    if (failedWith(map, ErrorKind::Denied)) found.journalVersion = std::unexpected(map.error());
    if (map) {
      found = {.journal = Journal::parse((*map)["data"]["journal"].text()),
               .journalVersion = (*map)["metadata"]["resourceVersion"].text()};
    }
    found.profiles = TRY(readStoredProfiles(client));
    const auto written = parseTime(map.value_or(Value())["data"]["written"].text());
    const bool mayBeWriting = written > std::chrono::system_clock::now() - std::chrono::seconds(5) &&
                              found.journal.isAheadOf(found.profiles) && Clock::now() - began < kLongestWrite;
    if (!mayBeWriting || !sleepFor(Duration(50), stop)) return found;
  }
}

Result<> storeJournal(kube::Client& client, const Journal& journal, const Found& found) {
  const std::string version = TRY(found.journalVersion);
  Json map{{"metadata", {{"name", "nodefit-undo"}}},
           {"data", {{"journal", journal.text()}, {"written", formatTime(std::chrono::system_clock::now())}}}};
  if (!version.empty()) map["metadata"]["resourceVersion"] = version;
  TRY(version.empty() ? client.create({"/api/v1/namespaces/kube-system/configmaps"}, map)
                      : client.patch(kJournalPath, map));
  return {};
}

}  // namespace nodefit::commands
