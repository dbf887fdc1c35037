#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent_rig.h"

namespace nodefit::test {

using testing::IsEmpty;

constexpr const char* kUsersFile = "/var/lib/kubelet/pods/uid/volumes/data/file";
constexpr const char* kLayer = "/var/lib/containerd/snapshots/1/fs/bin";
constexpr const char* kCredentials = "/var/lib/kubelet/config.json";

/// A file's times move on only with the kernel's tick.
void awaitNextTick(FakeNode& node) {
  node.put("/tick", "");
  for (const auto before = node.modified("/tick"); node.modified("/tick") == before;) node.put("/tick", "");
}

/// As a change of size does it. 0 is the host's disk.
void moveTo(AgentRig& rig, std::int64_t mebibytes) {
  rig.change(withDisk(mebibytes), false);
  rig.node.restart();
}

void putUsersFiles(AgentRig& rig, const std::string& text) {
  for (const char* file : {kUsersFile, kLayer}) rig.node.put(file, text);
  awaitNextTick(rig.node);
}

void expectUsersFiles(AgentRig& rig, const std::string& text) {
  for (const char* file : {kUsersFile, kLayer}) EXPECT_EQ(rig.node.read(file), text) << file;
}

class EachMove : public testing::TestWithParam<std::pair<int, int>> {};

INSTANTIATE_TEST_SUITE_P(, EachMove,
                         testing::Values(std::pair(0, 2048), std::pair(2048, 4096), std::pair(2048, 0),
                                         std::pair(2048, 2048)));

TEST_P(EachMove, LosesNoFileAfterAFaultAtAnyStep) {
  const int from = GetParam().first;
  const int to = GetParam().second;
  const auto prepare = [from, to](AgentRig& rig) {
    moveTo(rig, from);
    putUsersFiles(rig, "first");
    rig.node.putFromOutside(kCredentials, "secret");
    rig.change(withDisk(to), false);
    awaitNextTick(rig.node);
  };
  const auto check = [to](AgentRig& rig) {
    // A node that has come up with its files may change them. One that has not is started again.
    const bool cameUp =
        rig.node.fault == FakeNode::Fault::Fail && rig.node.exists(kUsersFile) && rig.node.exists(kLayer);
    if (!cameUp) rig.node.restart();
    expectUsersFiles(rig, "first");
    putUsersFiles(rig, "second");
    rig.node.restart();
    expectUsersFiles(rig, "second");
    EXPECT_EQ(rig.probe().enforced.disk, withDisk(to).limits.disk);
    moveTo(rig, 0);
    expectUsersFiles(rig, "second");
    EXPECT_EQ(rig.node.read(kCredentials), "secret");
    EXPECT_THAT(rig.node.filesOfNodefit(), IsEmpty());
  };
  sweepFaults(prepare, [](AgentRig& rig) { rig.node.restart(); }, check);
}

TEST_F(Agent, TheHostGetsTheRoomOfMovedFilesBack) {
  putUsersFiles(*this, "text");
  moveTo(*this, 2048);
  EXPECT_FALSE(std::filesystem::exists(node.Root::pathOf(kLayer)));
}

TEST_F(Agent, AFileThatIsCopiedInFromOutsideIsSeenOnceAndKept) {
  moveTo(*this, 2048);
  node.putFromOutside(kCredentials, "first");
  awaitNextTick(node);
  agent::refreshOnce(node.system(), launcher).value();
  EXPECT_EQ(node.read(kCredentials), "first");
  node.put(kCredentials, "edited in the node");
  node.restart();
  EXPECT_EQ(node.read(kCredentials), "edited in the node");
  node.putFromOutside(kCredentials, "second");
  node.startKubelet();
  EXPECT_EQ(node.read(kCredentials), "second");
}

TEST_F(Agent, AFileThatIsCopiedInSurvivesADiskThatHasNoRoomForIt) {
  moveTo(*this, 2048);
  node.diskIsFull = true;
  node.putFromOutside(kCredentials, "secret");
  node.restart();
  moveTo(*this, 0);
  EXPECT_EQ(node.read(kCredentials), "secret");
}

TEST_F(Agent, TheLogsOnADiskOfTheThirdReleaseGoBackToTheHosts) {
  moveTo(*this, 2048);
  node.put("/run/nodefit-disk/disk/pods/web/0.log", "started");
  node.remove("/var/lib/nodefit-disk/taken-in").value();
  node.putFromOutside(kCredentials, "secret");
  node.restart();
  EXPECT_EQ(std::pair(node.read("/var/log/pods/web/0.log"), node.read(kCredentials)),
            std::pair(std::string("started"), std::string("secret")));
}

TEST_F(Agent, ARestartOfContainerdAloneMovesNothing) {
  change(withDisk(2048), false);
  node.stopContainerd();
  agent::runAsShim(node.system(), "/var/lib/nodefit-disk/agent", {"agent", "arrange-disk"});
  EXPECT_THAT(node.lastMkfs, IsEmpty());
}

TEST_F(Agent, ADiskGoesThoughContainerdIsBrokenAndItsErrorIsNamed) {
  putUsersFiles(*this, "text");
  moveTo(*this, 2048);
  node.containerdIsBroken = true;
  node.restart();
  EXPECT_FALSE(probe().movesDisk);
  EXPECT_EQ(change({}, false).outcome, ChangeOutcome::Changed);
  node.restart();
  expectUsersFiles(*this, "text");
  const api::KubeletState state = probe();
  EXPECT_EQ(std::tuple(state.enforced, state.drifted, state.lastError),
            std::tuple(api::Limits{}, StringMap(), "containerd: failed to load TOML"));
  node.containerdIsBroken = false;
  node.restart();
  EXPECT_THAT(node.filesOfNodefit(), IsEmpty());
  EXPECT_THAT(node.images.byName.at("loaded").labels, IsEmpty());
}

TEST_F(Agent, OnlyAnImageThatCannotBePulledAgainIsPinned) {
  node.images.byName["pulled"] = {"sha256:b", true};
  node.images.byName["kindnet"] = {"sha256:c", true};
  node.putFromOutside("/var/lib/containerd/io.containerd.content.v1.content/blobs/sha256/c", "");
  node.put("/kind/kubeadm.conf", "");
  node.put("/var/lib/containerd/io.containerd.content.v1.content/blobs/sha256/b", "");
  moveTo(*this, 2048);
  for (const auto& [name, image] : node.images.byName) EXPECT_EQ(image.labels.empty(), name == "pulled") << name;
}

TEST_F(Agent, ADiskGetsInodesForAllItsFiles) {
  node.put("/var/lib/kubelet/many/0", "");
  for (int i = 1; i < 2000; ++i) node.put(fmt::format("/var/lib/kubelet/many/{}", i), "");
  EXPECT_GT(preflight(withDisk(32).limits).fileCount, 2000);
  moveTo(*this, 32);
  EXPECT_GT(std::stoi(std::ranges::find(node.lastMkfs, "-N")[1]), 4000);
}

TEST(CopyOfATree, KeepsLinksModesTimesAndHoles) {
  namespace fs = std::filesystem;
  FakeNode node;
  node.putFromOutside("/a/file", "text");
  fs::permissions(node.pathOf("/a/file"), fs::perms::set_uid | fs::perms::owner_all);
  fs::create_hard_link(node.pathOf("/a/file"), node.pathOf("/a/same"));
  fs::create_symlink("/nowhere", node.pathOf("/a/link"));
  ASSERT_EQ(mkfifo(node.pathOf("/a/pipe").c_str(), 0600), 0);
  node.put("/a/sparse", "start");
  fs::resize_file(node.pathOf("/a/sparse"), 1 << 30);

  ASSERT_TRUE(node.copyTree("/a", "/b", {}));
  EXPECT_THAT(node.list("/b"), testing::ElementsAre("/b/file", "/b/link", "/b/pipe", "/b/same", "/b/sparse"));
  EXPECT_TRUE(node.isSameFile("/b/file", "/b/same"));
  EXPECT_EQ(std::pair(node.read("/b/file"), node.modified("/b/file")),
            std::pair(std::string("text"), node.modified("/a/file")));
  EXPECT_EQ(fs::status(node.pathOf("/b/file")).permissions(), fs::perms::set_uid | fs::perms::owner_all);
  EXPECT_EQ(fs::read_symlink(node.pathOf("/b/link")), "/nowhere");
  EXPECT_TRUE(fs::is_fifo(node.pathOf("/b/pipe")));
  EXPECT_EQ(fs::file_size(node.pathOf("/b/sparse")), 1 << 30);
  EXPECT_LT(node.usageOf("/b").space, api::mebibytes(1));
}

TEST(CopyOfATree, TakesAPathThatIsLongerThanAnyCallDoes) {
  FakeNode node;
  node.makeDirectory("/a").value();
  const std::string name(200, 'x');
  int directory = open(node.pathOf("/a").c_str(), O_RDONLY);
  for (int depth = 0; depth < 30; ++depth) {
    ASSERT_EQ(mkdirat(directory, name.c_str(), 0700), 0);
    close(std::exchange(directory, openat(directory, name.c_str(), O_RDONLY)));
  }
  close(directory);
  ASSERT_TRUE(node.copyTree("/a", "/b", {}));
  EXPECT_EQ(node.usageOf("/b").files, 31);
  EXPECT_TRUE(node.removeAll("/b"));
  EXPECT_FALSE(node.exists("/b"));
}

}  // namespace nodefit::test
