#include <nlohmann/json.hpp>

#include "commands/journal.h"
#include "commands/set_profiles.h"
#include "samples.h"

namespace nodefit::test {

Result<commands::SizeEdits> readFlag(std::string_view name, std::string_view value) {
  const auto isNamed = [name](const commands::SizeFlag& flag) { return flag.name == name; };
  return commands::readSizeFlag(*std::ranges::find_if(commands::sizeFlags(), isNamed), value);
}

/// A control plane `c` and the workers `w1` and `w2`, on a host of 8 CPUs and 16Gi.
class Set : public testing::Test {
 protected:
  Set() {
    for (const std::string name : {"c", "w1", "w2"}) {
      api::Node node{.name = name,
                     .state = {.labels = {{"kubernetes.io/hostname", name}, {"role", name.substr(0, 1)}}}};
      context_.nodes.push_back(std::make_shared<const api::Node>(node));
    }
    context_.decide = [this](const std::vector<commands::ProfileFile>& files) { return decide(files); };
  }

  /// `words` are node names, `-l=SELECTOR` and `--flag=value`.
  void set(std::string_view words) {
    commands::SetRequest request;
    for (const std::string_view word : split(words, ' ')) {
      const auto [name, value] = cut(word, '=');
      if (name == "-l") {
        request.groupName = fmt::format("set-{}", sha256Hex(value));
        request.selector = commands::parseSelector(value).value();
      } else if (name.starts_with("--")) {
        std::ranges::copy(readFlag(name, value).value(), std::back_inserter(request.edits));
      } else {
        request.nodeNames.emplace_back(word);
      }
    }
    const auto files = commands::profilesFor(request, context_);
    ASSERT_TRUE(files) << files.error().message;
    for (const commands::ProfileFile& file : *files) context_.stored[file.profile.meta.name] = file.object;
  }

  [[nodiscard]] std::string sizes() const {
    std::vector<std::string> texts;
    for (const auto& [name, desired] : decide({}).bindings) {
      texts.push_back(desired.node->name + ": " + desired.assignment.size.text());
    }
    return join(texts, "; ");
  }

  commands::SetContext context_{.clusterId = "here"};

 private:
  [[nodiscard]] plan::Decision decide(const std::vector<commands::ProfileFile>& files) const {
    plan::Fleet fleet{.nodes = {{"here", context_.nodes}}};
    for (const auto& [name, object] : context_.stored) {
      fleet.profiles.push_back(std::make_shared<api::Profile>(api::decodeProfile(object)));
    }
    fleet.profiles = commands::Change{files}.appliedTo(fleet.profiles);
    for (const auto& one : fleet.profiles) fleet.clusterOfProfile[one->meta.name] = "here";
    for (const auto& [name, wanted] : plan::nodesToPlace(fleet)) {
      fleet.placements[name] =
          plan::Placement{.host = {.engineId = "engine", .cpuCount = 8, .memory = api::mebibytes(16 << 10)},
                          .machine = std::make_shared<const api::Machine>(api::CpuSet::firstN(8))};
    }
    return plan::decide(fleet);
  }
};

TEST(SizeFlags, TakeDockersSpellingsAsBinaryAndKubernetessAsTheyAre) {
  for (const auto& [typed, meant] : StringMap{{"2g", "2Gi"},
                                              {"2GB", "2Gi"},
                                              {"2 GiB", "2Gi"},
                                              {"2Gi", "2Gi"},
                                              {"2G", "2G"},
                                              {"512m", "512Mi"},
                                              {"1.5g", "1536Mi"},
                                              {"1048576b", "1Mi"}}) {
    EXPECT_EQ(readFlag("--memory", typed)->front().value.text(), meant);
  }
  EXPECT_EQ(readFlag("--cpus", "1.5")->front().value.text(), "1500m");
  for (const char* wrong : {"", "g", "-1g", "2x", "50%", "1e9"}) EXPECT_FALSE(readFlag("--memory", wrong)) << wrong;
  EXPECT_FALSE(readFlag("--cpus", "2g"));
}

TEST(SizeFlags, ASelectorIsReadAsKubectlReadsIt) {
  EXPECT_EQ(
      commands::parseSelector("a==b, c!=d,!e,f notin (g, h),i")->json(),
      yaml("{matchExpressions: [{key: a, operator: In, values: [b]}, {key: c, operator: NotIn, values: [d]}, {key: e, "
           "operator: DoesNotExist}, {key: f, operator: NotIn, values: [g, h]}, {key: i, operator: Exists}]}")
          .json());
  for (const char* wrong : {"a,", "a b", "a in (b", "a is (b)", "=b"}) {
    EXPECT_FALSE(commands::parseSelector(wrong)) << wrong;
  }
}

TEST(SizeFlags, LikeLimitsWhatTheHostHasAndAdvertisesTheRest) {
  const Value node = yaml(R"({kind: Node, status: {
      capacity: {cpu: 64, memory: 8388608Ki, pods: 58, nvidia.com/gpu: 4, hugepages-2Mi: 2Mi, attachable-volumes-x: 3},
      allocatable: {cpu: 63500m, memory: 7Gi, pods: 58, nvidia.com/gpu: 3}}})");
  Json spec = yaml("{limits: {cpu: 1, pids: 9}, capacity: {old.io/x: 1}}").json();
  const api::Host host{.cpuCount = 8, .memory = api::mebibytes(16 << 10)};
  const commands::Likeness likeness = commands::likenessOf(api::decodeModelNode(node).value(), host);
  commands::applyEdits(spec, likeness.edits);
  EXPECT_EQ(spec,
            yaml("{limits: {cpu: 1, memory: 8Gi, pids: 9}, capacity: {cpu: '64', pods: '58', nvidia.com/gpu: '3'}, "
                 "allocatable: {cpu: 63500m}, reserved: {memory: 924Mi}, kubelet: {evictionMemory: 100Mi}}")
                .json());
  EXPECT_THAT(likeness.notes,
              testing::ElementsAre(HasSubstr("cannot give cpu 64"), HasSubstr("huge pages (2Mi) are not")));
}

TEST(SizeFlags, ABareNumberIsAnsweredWithTheUnitThatWasMeant) {
  EXPECT_THAT(readFlag("--memory", "4").error().message, HasSubstr("4g"));
  EXPECT_THAT(readFlag("--memory", "512").error().message, HasSubstr("512m"));
}

TEST_F(Set, LabelsAndTaintsAreAddedAndRemovedOneByOne) {
  set("w1 --label=a=1,b=2 --taint=x=y:NoSchedule --taint=x:no-execute");
  set("w1 --label=a- --taint=x:NoSchedule-");
  EXPECT_EQ(sizes(), "w1: label b=2, taint x:NoExecute");
}

TEST_F(Set, AGroupOfNodesWithDifferentSlicesDoesNotGetTheirPool) {
  set("w1 --cpuset-cpus=2-7 --cpus-per-node=1");
  set("w2 --cpuset-cpus=2-7 --cpus-per-node=2");
  set("c --cpuset-cpus=2-7 --cpus-per-node=2");
  set("--pids=100");
  EXPECT_FALSE(context_.stored.at("set-all")["spec"]["cpuPinning"]);
}

TEST_F(Set, WhatSomebodyGaveAProfileBesideItsSizeStays) {
  set("--cpus=2");
  Json edited = context_.stored["set-all"].json();
  edited["spec"].update({{"deletionPolicy", "Orphan"}, {"priority", 7}});
  context_.stored["set-all"] = Value(edited);
  set("--pids=100");
  const api::ProfileSpec spec = api::decodeProfile(context_.stored["set-all"]).spec;
  EXPECT_EQ(std::pair(spec.deletionPolicy, spec.priority), std::pair(api::DeletionPolicy::Orphan, std::int64_t{7}));
}

TEST_F(Set, OnlyTheNodeThatTakesNoThresholdGoesWithoutOne) {
  context_.withoutEviction = {"w2"};
  set("--memory=2g");
  EXPECT_EQ(context_.stored["set-all"]["spec"]["kubelet"]["evictionMemory"].text(), "100Mi");
  EXPECT_FALSE(context_.stored.at("set-node-w2")["spec"]["kubelet"]);
  EXPECT_EQ(context_.stored.size(), 2);
}

TEST_F(Set, ATotalIsACeilingBeforeDuringAndAfterAnOverride) {
  set("--total-memory=6g");
  set("w1 --memory=4g");
  EXPECT_EQ(sizes(), "c: memory 1Gi; w1: memory 4Gi; w2: memory 1Gi");
  EXPECT_EQ(context_.stored["set-all"]["spec"]["total"]["memory"].text(), "6Gi");
  context_.stored.erase("set-node-w1");
  EXPECT_EQ(sizes(), "c: memory 2Gi; w1: memory 2Gi; w2: memory 2Gi");
  set("--total-memory=none --memory=3g");
  EXPECT_EQ(std::pair(sizes(), context_.stored.size()),
            std::pair(std::string("c: memory 3Gi; w1: memory 3Gi; w2: memory 3Gi"), std::size_t{1}));
}

TEST_F(Set, ATotalOfTheSecondReleaseBecomesTheCeilingThatItStoodFor) {
  set("--total-memory=4g");
  set("w2 --memory=2g");
  Json old = context_.stored["set-all"].json();
  old["spec"]["total"].erase("scope");
  context_.stored["set-all"] = Value(old);
  set("w1 --memory=3g");
  EXPECT_EQ(sizes(), "c: memory 1Gi; w1: memory 3Gi; w2: memory 2Gi");
}

TEST_F(Set, RemovingATotalLeavesTheLimitsThatWereNoShareOfIt) {
  set("--cpus=2 --total-memory=6g");
  set("w1 --memory=4g");
  set("--total-cpus=none --total-memory=none");
  EXPECT_EQ(sizes(), "c: cpu 2; w1: cpu 2, memory 4Gi; w2: cpu 2");
}

TEST_F(Set, RemovingATotalRemovesItsSharesWhereverTheyAreKept) {
  set("w1 w2 --total-cpus=2");
  set("w1 --pids=100");
  set("w1 w2 --total-cpus=none");
  EXPECT_EQ(sizes(), "w1: pids 100; w2: no limits");
  set("-l=role=w --memory=1g");
  set("--total-cpus=3");
  set("c --pids=200");
  set("--total-cpus=none");
  EXPECT_EQ(sizes(), "c: pids 200; w1: memory 1Gi, pids 100; w2: memory 1Gi");
}

TEST_F(Set, AProfileForAllGetsNothingThatOnlySomeHave) {
  set("-l=role=w --memory=512m --taint=dedicated=db:NoSchedule");
  set("--cpus=2");
  EXPECT_EQ(api::decodeProfile(context_.stored.at("set-all")).spec.text(), "cpu 2");
  EXPECT_EQ(context_.stored.size(), 2);
}

TEST(Undo, OfOnePoolLeavesTheLabelsThatAnotherSelectsBy) {
  commands::StoredProfiles stored;
  commands::Journal journal;
  const auto store = [&](const std::vector<std::string>& names, int pids, std::vector<commands::LabelEdit> labels) {
    commands::Change change{.nodeLabels = std::move(labels)};
    const Json spec{{"nodeSelector", Json::object()}, {"limits", {{"pids", pids}}}};
    for (const std::string& name : names) change.stored.push_back(commands::profileFrom(name, spec, {}).value());
    journal = commands::Journal::parse(journal.after(change, stored).text());
    for (const auto& [object, read] : change.stored) stored[read.meta.name] = object;
  };
  store({"a", "b"}, 100, {{"w1", "pool", "", "a"}, {"w2", "pool", "", "b"}});
  EXPECT_EQ(journal.undo({"a", "b"}, stored)->nodeLabels.size(), 2);
  store({"a"}, 200, {});
  EXPECT_TRUE(journal.undo({"b"}, stored)->nodeLabels.empty());
  EXPECT_TRUE(journal.undo({"a", "b"}, stored)->nodeLabels.empty());
}

TEST_F(Set, AFieldThatIsNotGivenKeepsItsValue) {
  set("--cpus=2 --memory=4g --reserved-memory=1g");
  set("w2 --capacity=a.io/gpu=2");
  set("-l=role=w --memory=none");
  EXPECT_EQ(sizes(), "c: cpu 2, memory 4Gi; w1: cpu 2; w2: cpu 2, a.io/gpu 2");
}

TEST_F(Set, WhatWasSetLastIsWhatTheNodesGet) {
  set("w1 --cpus=1 --pids=100");
  set("-l=role=w --cpus=2");
  set("-l=kubernetes.io/hostname!=w1 --cpus=3");
  EXPECT_EQ(sizes(), "c: cpu 3; w1: cpu 2, pids 100; w2: cpu 3");
  set("--cpus=4");
  EXPECT_EQ(sizes(), "c: cpu 4; w1: cpu 4, pids 100; w2: cpu 4");
}

TEST_F(Set, ANodeWithAProfileOfItsOwnKeepsItsShare) {
  set("--total-cpus=75% --total-memory=3g");
  set("w2 --capacity=a.io/gpu=2");
  EXPECT_EQ(sizes(), "c: cpu 2, memory 1Gi; w1: cpu 2, memory 1Gi; w2: cpu 2, memory 1Gi, a.io/gpu 2");
  set("--total-cpus=3");
  EXPECT_EQ(sizes(), "c: cpu 1, memory 1Gi; w1: cpu 1, memory 1Gi; w2: cpu 1, memory 1Gi, a.io/gpu 2");
}

TEST_F(Set, AProfileThatOutranksItIsNamed) {
  context_.stored["boss"] =
      commands::profileFrom("boss", yaml("{nodeSelector: {}, priority: 9000}").json(), {})->object;
  const auto files = commands::profilesFor({.edits = readFlag("--cpus", "1").value()}, context_);
  EXPECT_THAT(files.error().message, HasSubstr("stays with profile boss"));
}

}  // namespace nodefit::test
