#include "nodefit/plan/edit/journal.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace nodefit::plan {
namespace {

constexpr int kJournalFormat = 2;
constexpr auto kKindNames = std::to_array<std::string_view>({api::kProfileKind, "NodeLabels", api::kPoolKind});

Json encodeChanges(const ChangeSet& changes) {
  Json list = Json::array();
  for (const auto& [kind, name, before, after] : changes) {
    list.push_back({{"kind", kKindNames.at(std::to_underlying(kind))},
                    {"name", name},
                    {"before", before.json()},
                    {"after", after.json()}});
  }
  return list;
}

ChangeSet decodeChanges(const Value& list) {
  ChangeSet changes;
  for (const Value& item : list.items()) {
    const auto* named = std::ranges::find(kKindNames, item["kind"].text());
    if (named == kKindNames.end()) continue;
    const auto kind = static_cast<Change::Kind>(named - kKindNames.begin());
    changes.push_back({kind, item["name"].text(), item["before"], item["after"]});
  }
  return changes;
}

Json encodeEntries(const std::vector<History::Entry>& entries) {
  Json list = Json::array();
  for (const auto& [command, changes] : entries) {
    list.push_back({{"command", command}, {"changes", encodeChanges(changes)}});
  }
  return list;
}

std::vector<History::Entry> decodeEntries(const Value& list) {
  std::vector<History::Entry> entries;
  for (const Value& item : list.items()) entries.push_back({item["command"].text(), decodeChanges(item["changes"])});
  return entries;
}

std::set<std::string> decodeNames(const Value& list) {
  const std::vector<std::string> names = list.textList();
  return {names.begin(), names.end()};
}

}  // namespace

History History::after(const std::string& command, const ChangeSet& changes) const {
  constexpr std::size_t kMostCommands = 50;
  // A ConfigMap holds 1 MiB, and an unfinished command is in it twice.
  constexpr std::size_t kMostBytes = 256 << 10;
  Entry entry{command};
  std::ranges::copy_if(changes, std::back_inserter(entry.changes), &Change::hasEffect);
  if (entry.changes.empty()) return *this;

  std::size_t bytes = serialize(encodeChanges(entry.changes)).size();
  History next{.done = {std::move(entry)}};
  for (auto older = done.rbegin(); older != done.rend() && next.done.size() < kMostCommands; ++older) {
    bytes += serialize(encodeChanges(older->changes)).size();
    if (bytes > kMostBytes) break;
    next.done.push_back(*older);
  }
  std::ranges::reverse(next.done);
  return next;
}

std::string encodeJournal(const Journal& journal) {
  Json root{{"format", kJournalFormat},
            {"done", encodeEntries(journal.history.done)},
            {"undone", encodeEntries(journal.history.undone)}};
  if (const std::optional<UnfinishedCommand>& unfinished = journal.unfinished) {
    root["unfinished"] = {{"command", unfinished->command},
                          {"changes", encodeChanges(unfinished->changes)},
                          {"subjects", unfinished->subjects},
                          {"bindings", unfinished->bindings},
                          {"stored", unfinished->isStored}};
  }
  return serialize(root);
}

Journal decodeJournal(std::string_view text) {
  const Value root = Value::parse(text).value_or(Value());
  if (root["format"].integer() != kJournalFormat) return {.earlierFormat = root};
  Journal journal{.history = {decodeEntries(root["done"]), decodeEntries(root["undone"])},
                  .earlierFormat = std::nullopt};
  if (const Value unfinished = root["unfinished"]) {
    journal.unfinished = {unfinished["command"].text(), decodeChanges(unfinished["changes"]),
                          decodeNames(unfinished["subjects"]), decodeNames(unfinished["bindings"]),
                          unfinished["stored"].isTrue()};
  }
  return journal;
}

}  // namespace nodefit::plan
