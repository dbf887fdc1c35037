#include "parsers.h"

#include <nlohmann/json.hpp>

#include <cstdlib>

#include "nodefit/api/binding.h"
#include "nodefit/api/kubelet.h"
#include "nodefit/api/pod.h"
#include "nodefit/document/file.h"
#include "nodefit/document/yaml.h"
#include "nodefit/kube/kubeconfig.h"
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
  std::ignore = api::decodeReply(bytes);
  std::ignore = api::KubeletSettings::parse(bytes);
  const auto [out, err] = runtime::splitStreams(bytes).value_or(std::pair<std::string, std::string>());
  return out.size() + err.size() <= bytes.size() && runtime::unpackFile(bytes).value_or("").size() <= bytes.size();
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
