#include <nlohmann/json.hpp>

#include "commands/preview.h"
#include "commands/set_profiles.h"
#include "nodefit/document/file.h"
#include "nodefit/document/yaml.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

/// A selector's profile is named for it. The hash tells apart those that differ only in their punctuation.
std::string groupNameFor(const std::string& selector) {
  std::string words;
  for (const char c : lowerCase(selector.substr(0, 40))) {
    const bool isPlain = std::isalnum(static_cast<unsigned char>(c)) != 0;
    if (isPlain || (!words.empty() && !words.ends_with('-'))) words += isPlain ? c : '-';
  }
  return fmt::format("set-{}{}{}", words, words.ends_with('-') ? "" : "-", sha256Hex(selector).substr(0, 4));
}

/// What is copied must fit on every engine.
api::Host smallestHost(const runtime::Inventory& inventory) {
  api::Host smallest{.cpuCount = api::CpuSet::kMaxCpus, .memory = api::Bytes::unlimited()};
  for (const auto& [name, engine] : inventory.engines()) {
    if (!engine) continue;
    smallest.cpuCount = std::min(smallest.cpuCount, (*engine)->host().cpuCount);
    smallest.memory = std::min(smallest.memory, (*engine)->host().memory);
  }
  return smallest;
}

Result<SizeEdits> readLike(const std::string& path, const api::Host& host) {
  const std::string source = path == "-" ? "<stdin>" : path;
  const std::vector<YamlDocument> documents = TRY(parseYaml(TRY(readFile(path == "-" ? "/dev/stdin" : path)), source));
  Value node = documents.size() == 1 ? documents.front().root : Value();
  if (node["items"].items().size() == 1) node = node["items"].items().front();
  return within("--like " + source, editsToMatch(node, host));
}

Result<SetRequest> requestFrom(const Options& options, const api::Host& host) {
  SetRequest request{.nodeNames = options.names, .force = options.force};
  if (!options.role.empty()) {
    const bool workers = options.role == "worker";
    request.groupName = workers ? "set-workers" : "set-control-plane";
    request.selector = TRY(parseSelector(fmt::format("{}{}", workers ? "!" : "", api::kControlPlaneLabel)));
  } else if (!options.selector.empty()) {
    request.groupName = groupNameFor(options.selector);
    request.selector = TRY(parseSelector(options.selector));
  }
  if (!options.like.empty()) request.edits = TRY(readLike(options.like, host));
  request.edits.insert(request.edits.end(), options.edits.begin(), options.edits.end());
  return request;
}

void sayUnderstood(const Options& options, const SetRequest& request) {
  SizeEdits given(request.edits.begin(), request.edits.end() - std::ssize(options.edits));
  std::erase_if(given, [](const SizeEdit& edit) { return !edit.value; });
  const std::size_t copied = given.size();
  given.insert(given.end(), options.edits.begin(), options.edits.end());
  say(fmt::format("Setting {}.", editsText(given)));
  for (const auto& [section, field, value] : std::span(given).first(copied)) {
    if (section != "capacity" || (field != api::kCpu && field != api::kMemory)) continue;
    sayStep(Tone::Waiting,
            fmt::format("the host cannot give {} {}, so that is only advertised", field, value.scalar()));
  }
}

void sayProfiles(const std::vector<ProfileFile>& files, const std::string& format) {
  std::vector<std::string> documents;
  documents.reserve(files.size());
  for (const ProfileFile& file : files) {
    documents.push_back(format == "json" ? serialize(file.object.json(), 2)
                                         : std::string(trim(toYaml(file.object.json()))));
  }
  say(join(documents, "\n---\n"));
}

}  // namespace

Result<> set(const Options& options, const std::stop_token& stop) {
  const auto manager = TRY(connectToWrite(options, stop));
  TRY(requireAnEngine(*manager->inventory));
  TRY(manager->fill(TRY(controller::crdsAreServed(manager->client)), stop));
  SetRequest request = TRY(requestFrom(options, smallestHost(*manager->inventory)));
  const auto decide = [&](const std::vector<ProfileFile>& files) {
    return plan::decide(manager->settledFleet(Change{files}.appliedTo(manager->profiles.all()), stop));
  };
  const SetContext context{manager->owner, manager->clusters.own().nodes(), TRY(readStoredProfiles(manager->client)),
                           decide};
  const bool printsProfiles = options.output != "table";
  if (!printsProfiles) sayUnderstood(options, request);

  Change change{TRY(profilesFor(request, context))};
  const std::optional<std::string> leaseVersion = versionOfFreeLease(manager->client);
  Preview foreseen(*manager, change, Preview::Depth::Whole, stop);
  // A node whose kubelet cannot be synced goes without the threshold that nobody asked for.
  const auto isOverEviction = [](const std::string& refusal) { return refusal.contains("evictionMemory"); };
  if (std::ranges::any_of(foreseen.refusals(), isOverEviction)) {
    request.impliesEviction = false;
    change = {TRY(profilesFor(request, context))};
    foreseen = Preview(*manager, change, Preview::Depth::Whole, stop);
  }
  if (stop.stop_requested()) return fail(ErrorKind::Cancelled, "interrupted; nothing was changed");
  if (!foreseen.refusals().empty()) {
    return fail(ErrorKind::Failed, "{}\nNothing was changed.", join(foreseen.refusals(), "\n"));
  }
  if (printsProfiles) {
    sayProfiles(change.stored, options.output);
    return {};
  }
  if (options.dryRun) {
    foreseen.sayAll();
    say("Nothing was changed.");
    return {};
  }
  foreseen.sayWarnings();
  TRY(controller::installCrds(manager->client, stop));
  TRY(manager->fill(/*withCrds=*/true, stop));
  Options informed = options;
  if (leaseVersion) informed.reconcile.earlierLook = {*leaseVersion, foreseen.memories()};
  return commit(*manager, change, informed, stop);
}

}  // namespace nodefit::commands
