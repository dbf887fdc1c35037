#include "samples.h"

namespace nodefit::test {

TEST(Quantity, IsWrittenAsKubernetesWritesIt) {
  const StringMap canonical{{"1024Mi", "1Gi"},
                            {"307200Ki", "300Mi"},
                            {"5000m", "5"},
                            {"0.5", "500m"},
                            {"1000M", "1G"},
                            {"0.001T", "1G"},
                            {"1.08", "1080m"},
                            {".001e12", "1e9"},
                            {"0.001e0", "1e-3"},
                            {"1000e-12", "1e-9"},
                            {"00", "0"},
                            {".001Ki", "1024m"},
                            {".000000000001Ki", "2n"},
                            {"1.5Gi", "1536Mi"},
                            {"-0.9n", "-1n"},
                            {"1.G", "1G"},
                            {"12E", "12E"},
                            {"1.3E+6", "1300e3"},
                            {"9Ei", "9223372036854775807"},
                            {"0.05Gi", "53687091200m"}};
  for (const auto& [text, wanted] : canonical) EXPECT_EQ(quantity(text).text(), wanted) << text;
}

TEST(Quantity, RefusesWhatIsNotOne) {
  for (const char* text : {"", "1.1.M", "1+1.0M", "0.1mi", ".5i", "-3.01e-", " 1", "1 ", "1K", "1GB", "1e", "1e1.5",
                           ".", "Gi", "1e999999999"}) {
    EXPECT_FALSE(api::Quantity::parse(text)) << text;
  }
}

TEST(Quantity, ComparesByValueAndRoundsUp) {
  EXPECT_EQ(quantity("1Ki"), quantity("1.024k"));
  EXPECT_EQ(quantity("100m").units(), 1);
  EXPECT_EQ(quantity("1u").milli(), 1);
  EXPECT_EQ((quantity("2Gi") - quantity("256Mi")).text(), "1792Mi");
}

RC_GTEST_PROP(Quantity, SurvivesBeingWrittenAndRead, (std::int32_t whole, std::uint16_t fraction)) {
  const char* suffix = *rc::gen::element<const char*>("", "n", "m", "k", "G", "P", "Ki", "Gi", "Ei", "e-7", "E5");
  const api::Quantity read = quantity(fmt::format("{}.{}{}", whole, fraction, suffix));
  RC_ASSERT(quantity(read.text()) == read);
}

RC_GTEST_PROP(CpuSet, SurvivesBeingWrittenAndRead, (const std::vector<std::uint8_t>& numbers)) {
  const api::CpuSet set(std::vector<int>(numbers.begin(), numbers.end()));
  RC_ASSERT(cpus(set.text()) == set);
}

TEST(CpuSet, JoinsRangesAndRefusesBadLists) {
  EXPECT_EQ(cpus("8,0-2,1-3").text(), "0-3,8");
  for (const char* text : {"3-1", "1,", "-1", "1--2", "a", "0-99999999999", "1 ,2"}) {
    EXPECT_FALSE(api::CpuSet::parse(text)) << text;
  }
}

}  // namespace nodefit::test
