#include "parsers.h"

#include <nlohmann/json.hpp>

#include <cstdlib>

#include "nodefit/api/agent.h"
#include "nodefit/api/binding.h"
#include "nodefit/api/kubelet.h"
#include "nodefit/api/machine.h"
#include "nodefit/api/pod.h"
#include "nodefit/api/pool.h"
#include "nodefit/api/record.h"
#include "nodefit/document/file.h"
#include "nodefit/document/yaml.h"
#include "nodefit/kube/kubeconfig.h"
#include "nodefit/plan/edit/node_groups.h"
#include "nodefit/runtime/container.h"
#include "nodefit/runtime/wire.h"

namespace nodefit::fuzz {
namespace {

template <class T>
bool survivesARoundTrip(const std::string& bytes) {
  const Result<T> parsed = T::parse(bytes);
  return !parsed || T::parse(parsed->text()) == *parsed;
}

/// Whatever a valid profile declares, a binding can store.
bool readsObjects(const std::string& bytes) {
  const auto documents = parseYaml(bytes, "input").value_or(std::vector<YamlDocument>());
  return std::ranges::all_of(documents, [](const YamlDocument& document) {
    std::ignore = api::decodePod(document.root);
    std::ignore = api::decodeKubeletConfig({&document.root, 1}, {});
    std::ignore = api::decodeNode(document.root);
    std::ignore = api::decodeBinding(document.root);
    std::ignore = api::decodePool(document.root);
    std::ignore = api::decodeMachine(document.root);
    std::ignore = runtime::decodeContainer(document.root);
    const api::Profile profile = api::decodeProfile(document.root);
    const api::Settings settings = api::settingsOf(profile.spec.fields);
    const Value stored(Json{{"spec", api::encodeAssignment({.size = settings.size})}});
    const bool isResolved = profile.problems.empty() && settings.total.empty();
    return !isResolved || api::decodeBinding(stored).assignment.size == settings.size;
  });
}

bool refusesUnsafeKubeconfigs(const std::string& bytes) {
  const auto connection = kube::loadUntrustedConnection(bytes);
  return !connection || (!connection->exec && connection->tokenFile.empty() && !connection->endpoint.tls.insecure);
}

bool readsEngineReplies(const std::string& bytes) {
  const auto [out, err] = runtime::splitStreams(bytes).value_or(std::pair<std::string, std::string>());
  return out.size() + err.size() <= bytes.size() && runtime::unpackFile(bytes).value_or("").size() <= bytes.size();
}

/// What has been read can be written, and then reads the same.
bool readsTheAgentsTexts(const std::string& bytes) {
  std::ignore = api::decodeReply(bytes);
  const std::string settings = api::KubeletSettings::parse(bytes).text();
  const Result<api::AgentRequest> request = api::decodeRequest(bytes);
  return api::KubeletSettings::parse(settings).text() == settings &&
         (!request || api::decodeRequest(api::encodeRequest(*request)).has_value());
}

bool readsRecords(const std::string& bytes) {
  const auto documents = parseYaml(bytes, "input").value_or(std::vector<YamlDocument>());
  return std::ranges::all_of(documents, [](const YamlDocument& document) {
    const Result<api::Record> record = api::decodeRecord(document.root);
    return !record || api::decodeRecord(Value(api::encodeRecord(*record))) == *record;
  });
}

/// A mirror of any Nodes stays within its bound on workers.
bool groupsNodes(const std::string& bytes) {
  constexpr std::size_t kMostWorkers = 3;
  std::vector<api::ModelNode> nodes;
  for (const YamlDocument& document : parseYaml(bytes, "input").value_or(std::vector<YamlDocument>())) {
    for (const Value& item : document.root["items"].items()) {
      if (const auto node = api::decodeModelNode(item)) nodes.push_back(*node);
    }
  }
  const plan::NodeGroups groups = plan::groupNodes(nodes, {}).value_or(plan::NodeGroups());
  const plan::NodeGroups layout = plan::countWorkers(groups, kMostWorkers, std::nullopt).value_or(plan::NodeGroups());
  std::size_t workers = 0;
  for (const plan::NodeGroup& group : layout.groups) workers += group.workers;
  return workers <= kMostWorkers;
}

bool readsMarks(const std::string& bytes) {
  const api::NodeResources resources = api::resourcesOfMark(bytes);
  return api::resourcesOfMark(api::encodeMark("owner", resources)) == resources;
}

}  // namespace

const std::map<std::string, bool (*)(const std::string&)>& parsers() {
  static const std::map<std::string, bool (*)(const std::string&)> kParsers{
      {"quantity", survivesARoundTrip<api::Quantity>},
      {"cpuset", survivesARoundTrip<api::CpuSet>},
      {"objects", readsObjects},
      {"kubeconfig", refusesUnsafeKubeconfigs},
      {"wire", readsEngineReplies},
      {"agent", readsTheAgentsTexts},
      {"record", readsRecords},
      {"nodes", groupsNodes},
      {"mark", readsMarks}};
  return kParsers;
}

}  // namespace nodefit::fuzz

/// libFuzzer's entry point, for the parser that $FUZZ_PARSER names.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto kHolds = nodefit::fuzz::parsers().at(nodefit::environment("FUZZ_PARSER"));
  if (!kHolds({data, data + size})) std::abort();
  return 0;
}
