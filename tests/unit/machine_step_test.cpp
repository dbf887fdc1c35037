#include "nodefit/plan/node/machine_step.h"

#include <gmock/gmock.h>

namespace nodefit::test {

using Action = plan::MachineAction;

/// A Machine whose container has just been started.
class MachineSteps : public testing::Test {
 protected:
  MachineSteps() {
    seen_.container = {
        .id = "c", .isOwn = true, .sizeDigest = seen_.birth.digest(), .running = true, .startedAt = now_};
  }

  /// The actions of one reconcile, in which each succeeds and changes nothing that is observed.
  std::vector<Action> reconcile() {
    seen_.done.clear();
    std::vector<Action> actions;
    while (true) {
      const plan::MachineStep step = plan::nextStep(seen_, now_);
      seen_.machine.status = step.status;
      reason_ = step.condition.reason;
      if (step.action == Action::Rest) return actions;
      actions.push_back(step.action);
      seen_.done[step.action] = {};
    }
  }

  void boot() { seen_.container->hasBooted = true; }  // NOLINT(bugprone-unchecked-optional-access)

  void joinUnseenAndTakeAVolume() {
    boot();
    ASSERT_THAT(reconcile(), testing::Contains(Action::Join));
    seen_.occupancy.volumes = {{.name = "pv", .claim = "default/data"}};
  }

  WallTime now_{std::chrono::hours(1)};
  plan::MachineObservation seen_{.machine = {.meta = {.name = "default/kind-p-1"}},
                                 .pool = std::make_shared<const api::Pool>()};
  api::Reason reason_ = api::Reason::Progressing;
};

TEST_F(MachineSteps, TheRecordAndTheTokenAreWrittenOnceWhileItBoots) {
  EXPECT_THAT(reconcile(), testing::ElementsAre(Action::PlanBirth, Action::StoreRecord, Action::PrepareJoin));
  EXPECT_THAT(reconcile(), testing::IsEmpty());
  boot();
  EXPECT_THAT(reconcile(),
              testing::ElementsAre(Action::PlanBirth, Action::SizeKubelet, Action::CopyImages, Action::Join));
}

TEST_F(MachineSteps, ATokenThatMayExpireDuringTheJoinIsReplaced) {
  reconcile();
  boot();
  now_ += std::chrono::minutes(3);
  EXPECT_THAT(reconcile(), testing::IsEmpty());
  EXPECT_THAT(reconcile(), testing::IsSupersetOf({Action::PrepareJoin, Action::Join}));
}

TEST_F(MachineSteps, AContainerOfAnEarlierSizeGoesWithItsToken) {
  reconcile();
  boot();
  seen_.birth.size.limits.memory = api::mebibytes(512);
  EXPECT_THAT(reconcile(), testing::ElementsAre(Action::PlanBirth, Action::RevokeToken, Action::RemoveContainer));
}

TEST_F(MachineSteps, ADeletedWorkerKeepsItsDataThoughItsNodeWasNeverSeen) {
  joinUnseenAndTakeAVolume();
  seen_.machine.meta.deletedAt = now_;
  EXPECT_THAT(reconcile(), testing::Not(testing::Contains(Action::RemoveContainer)));
  EXPECT_EQ(reason_, api::Reason::VolumeInUse);
}

TEST_F(MachineSteps, AFailedWorkerKeepsItsDataThoughItsNodeWasNeverSeen) {
  joinUnseenAndTakeAVolume();
  now_ += std::chrono::minutes(5);
  EXPECT_THAT(reconcile(), testing::Not(testing::Contains(Action::RemoveContainer)));
  EXPECT_EQ(seen_.machine.status.phase, api::MachinePhase::Failed);
  EXPECT_EQ(reason_, api::Reason::VolumeInUse);
}

}  // namespace nodefit::test
