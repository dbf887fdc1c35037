#include "input/size_flags.h"

#include "input/selector_flags.h"
#include "samples.h"

namespace nodefit::test {

TEST(SizeFlags, TakeDockersSpellingsAsBinaryAndKubernetessAsTheyAre) {
  for (const auto& [typed, meant] : StringMap{{"2g", "2Gi"},
                                              {"2GB", "2Gi"},
                                              {"2 GiB", "2Gi"},
                                              {"2Gi", "2Gi"},
                                              {"2G", "2G"},
                                              {"512m", "512Mi"},
                                              {"1.5g", "1536Mi"},
                                              {"1048576b", "1Mi"},
                                              {"none", "none"},
                                              {"inherit", "inherit"}}) {
    EXPECT_EQ(plan::editsText(commands::readSizeFlag("--memory", typed).value()), "limits.memory " + meant);
  }
  EXPECT_EQ(plan::editsText(commands::readSizeFlag("--cpus", "1.5").value()), "limits.cpu 1500m");
  for (const char* wrong : {"", "g", "-1g", "2x", "50%", "1e9"}) {
    EXPECT_FALSE(commands::readSizeFlag("--memory", wrong)) << wrong;
  }
  EXPECT_FALSE(commands::readSizeFlag("--cpus", "2g"));
}

TEST(SizeFlags, ABareNumberIsAnsweredWithTheUnitThatWasMeant) {
  EXPECT_THAT(commands::readSizeFlag("--memory", "4").error().message, HasSubstr("4g"));
  EXPECT_THAT(commands::readSizeFlag("--memory", "512").error().message, HasSubstr("512m"));
}

TEST(SizeFlags, ASelectorIsReadAsKubectlReadsIt) {
  using enum api::Selector::Operator;
  plan::SetRequest request;
  ASSERT_TRUE(commands::selectByLabels(request, "a==b, c!=d,!e,f notin (g, h),i"));
  const api::Selector meant{
      {{"a", In, {"b"}}, {"c", NotIn, {"d"}}, {"e", DoesNotExist}, {"f", NotIn, {"g", "h"}}, {"i", Exists}}};
  EXPECT_EQ(request.selector, meant);
  for (const char* wrong : {"a,", "a b", "a in (b", "a is (b)", "=b"}) {
    EXPECT_FALSE(commands::selectByLabels(request, wrong)) << wrong;
  }
}

}  // namespace nodefit::test
