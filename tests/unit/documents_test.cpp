#include <nlohmann/json.hpp>

#include "../fuzz/parsers.h"
#include "nodefit/api/kubelet.h"
#include "nodefit/api/pod.h"
#include "nodefit/runtime/wire.h"
#include "samples.h"

namespace nodefit::test {

TEST(Yaml, FilesAsPeopleSaveThemReadTheSame) {
  const Value clean = yaml("a: [1, x]\n");
  for (const std::string& text :
       {std::string("a: [1, x]\r\n"), std::string("# note\ra: [1, x]\r"),
        std::string("\xef\xbb\xbf"
                    "a: [1, x]"),
        std::string("---\n# note\n---\na:\n- 1 # one\n- 'x'\n---\n"), std::string("{\n\t\"a\": [1, \"x\"]\n}"),
        std::string("\xff\xfe"
                    "a\0:\0 \0[\0"
                    "1\0,\0x\0]\0",
                    18)}) {
    EXPECT_EQ(yaml(text).json(), clean.json()) << text;
  }
}

TEST(Yaml, ScalarsHaveTheTypesThatKubectlGivesThem) {
  EXPECT_EQ(serialize(yaml("[no, 'no', 010, 2.0, 1.5, 1e3, '1', 4-63, 2Gi, ~]").json()),
            R"([false,"no",8,2,1.5,1000,"1","4-63","2Gi",null])");
}

TEST(Yaml, ErrorsNameTheLine) {
  EXPECT_THAT(parseYaml("a: 1\nb: 2\na: 3\n", "f").error().message,
              HasSubstr("f:3: cannot be read as YAML: the key \"a\" appears twice"));
  EXPECT_THAT(parseYaml("a:\n\tb: 1\n", "f").error().message, HasSubstr("not tabs"));
  EXPECT_THAT(parseYaml("&a [*a]", "f").error().message, HasSubstr("contains it"));
}

TEST(Yaml, ReadsWhatKubectlReads) {
  EXPECT_EQ(yaml(R"({"a": "\ud83d\ude80 \\ud83d\u00e9"})")["a"].text(), "🚀 \\ud83dé");
  EXPECT_EQ(parseYaml("a: 1\n---\n\xef\xbb\xbf"
                      "b: 2\n",
                      "f")
                ->back()
                .root["b"]
                .integer(),
            2);
  EXPECT_EQ(parseYaml("a: 1\na: 2\n", "f", RepeatedKeys::LastWins)->front().root["a"].integer(), 2);
}

TEST(Yaml, TwoObjectsJoinedByACommaAreASyntaxErrorWithItsLine) {
  EXPECT_THAT(parseYaml("{\"a\":\n1},\n{\"b\": 2}", "f").error().message,
              HasSubstr("f:2: cannot be read as YAML: something is left over"));
}

TEST(Yaml, WhatIsWrittenReadsBackTheSame) {
  const Value tree = yaml("{a: ['1', 'no', '', '~', 'null', 'x: y', 1, true, {}], '2': {b: []}}");
  EXPECT_EQ(yaml(toYaml(tree.json())).json(), tree.json());
}

TEST(Profile, ALabelWithNoValueNeverWidensASelectorAndABareFractionIsTaken) {
  const Value typed = yaml("{spec: {nodeSelector: {matchLabels: {worker: }}, limits: {cpu: 1.5}}}");
  const api::ProfileSpec spec = api::decodeProfile(api::normalizeProfile(typed)).spec;
  EXPECT_FALSE(spec.nodeSelector.matches({}));
  EXPECT_TRUE(spec.nodeSelector.matches({{"worker", ""}}));
  EXPECT_EQ(api::settingsOf(spec.fields).size.limits.cpu, api::MilliCpu{1500});
}

TEST(Selector, TreatsAMissingLabelAsKubernetesDoes) {
  for (const auto& [rest, wanted] : std::map<std::string, bool>{
           {"In, values: [b]", false}, {"NotIn, values: [b]", true}, {"Exists", false}, {"DoesNotExist", true}}) {
    const api::Selector selector =
        profile("p", "nodeSelector: {matchExpressions: [{key: a, operator: " + rest + "}]}").spec.nodeSelector;
    EXPECT_EQ(selector.matches({}), wanted) << rest;
    EXPECT_EQ(selector.matches({{"a", "b"}}), !wanted) << rest;
  }
}

TEST(Pod, CountsInitContainersSidecarsAndOverheadAsTheSchedulerDoes) {
  const api::Pod pod = api::decodePod(yaml(R"(spec:
    overhead: {cpu: 10m}
    initContainers:
      - {restartPolicy: Always, resources: {requests: {cpu: 100m, memory: 1Gi}}}
      - resources: {requests: {cpu: 2}}
    containers: [resources: {requests: {cpu: 1, memory: 1Gi}}])"));
  EXPECT_EQ(pod.requests,
            (api::ResourceList{{"cpu", quantity("2110m")}, {"memory", quantity("2Gi")}, {"pods", quantity("1")}}));
}

TEST(Pod, ThatIsBeingResizedInPlaceHoldsTheLargerOfItsSpecAndItsStatus) {
  const api::Pod pod = api::decodePod(yaml(R"(
    spec: {containers: [{name: a, resources: {requests: {cpu: 100m, memory: 2Gi}}}]}
    status: {containerStatuses: [{name: a, resources: {requests: {cpu: 1, memory: 1Gi}}}]})"));
  EXPECT_EQ(pod.requests,
            (api::ResourceList{{"cpu", quantity("1")}, {"memory", quantity("2Gi")}, {"pods", quantity("1")}}));
}

// What a release has stored must open whole in every later one. Add to these texts; never change them.
TEST(StoredFormats, ABindingOfFormatOneOpensWhole) {
  const Value stored = yaml(R"(spec:
    clusterID: c
    nodeName: node
    profile: p
    engineID: e
    suspend: true
    shrinkPolicy: Force
    deletionPolicy: Orphan
    refusal: {reason: CPUPoolExhausted, message: m}
    kubeConfig: {server: 'https://s', secretRef: {namespace: a, name: b, key: value}}
    size:
      limits: {cpu: 1500m, memory: 2Gi, swap: '0', pids: '4096', cpus: 2-3}
      reserved: {cpu: 100m}
      capacity: {nvidia.com/gpu: '2'}
      kubelet: {sync: WhenSupported, evictionMemory: 100Mi, swapBehavior: NoSwap}
    originals:
      - containerID: abc
        engineID: e
        kubeletSynced: true
        limits: {cpu: unlimited, memory: 1500M, swap: unlimited}
        node: {'capacity:cpu': '8', swap: ''})");
  const api::Binding binding = api::decodeBinding(stored);
  Json written = api::encodeAssignment(binding.assignment);
  written["originals"].push_back(api::encodeOriginals(binding.originals.at(0)));
  EXPECT_EQ(written, stored["spec"].json());
}

TEST(StoredFormats, AMarkAndKubeletSettingsOfFormatOneAreUnchanged) {
  const std::string mark = "v1 owner=me capacity:a.io/b=2 allocatable:cpu=1400m swap=";
  EXPECT_EQ(api::encodeMark(api::ownerOfMark(mark), api::resourcesOfMark(mark)), mark);
  // Another text for the same settings would restart every kubelet after an upgrade.
  EXPECT_EQ(
      (api::KubeletSettings{.allocatableCpu = api::MilliCpu{900}, .memory = api::mebibytes(1), .maxPods = 3}.text()),
      "format=1\nallocatable_millicpu=900\nmemory_kib=1024\nswap_kib=0\nreserved_memory_bytes=0\neviction_memory_bytes="
      "0\nmax_pods=3\n");
}

RC_GTEST_PROP(Wire, AFileSurvivesBeingPackedAndUnpacked, (const std::string& contents)) {
  RC_ASSERT(runtime::unpackFile(runtime::packFile("a/b", contents, 0644)).value() == contents);
}

TEST(Wire, ExecOutputIsSplitByStreamAndACutIsNoticed) {
  const std::string frames("\1\0\0\0\0\0\0\2ab\2\0\0\0\0\0\0\1e\1\0\0\0\0\0\0\1c", 28);
  EXPECT_EQ(runtime::splitStreams(frames).value(), std::pair(std::string("abc"), std::string("e")));
  EXPECT_FALSE(runtime::splitStreams(frames.substr(0, 27)));
}

RC_GTEST_PROP(Parsers, KeepTheirPromisesOnAnyBytes, (const std::string& bytes)) {
  for (const auto& [name, holds] : fuzz::parsers()) RC_ASSERT(holds(bytes));
}

TEST(Times, AreReadWithAnyZoneAndFraction) {
  const WallTime noon = WallTime() + std::chrono::hours(12);
  for (const char* text : {"1970-01-01T12:00:00Z", "1970-01-01T17:30:00.123+05:30", "1970-01-01T04:00:00-08:00"}) {
    EXPECT_EQ(parseTime(text), noon) << text;
  }
  for (const char* text : {"", "1970-01-01T12:00:00", "1970-01-01T12:00:00+"}) EXPECT_FALSE(parseTime(text)) << text;
}

}  // namespace nodefit::test
