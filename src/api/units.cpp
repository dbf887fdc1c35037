#include "nodefit/api/units.h"

namespace nodefit::api {

std::string roughly(Bytes bytes) {
  constexpr std::size_t kShort = 6;
  if (bytes.isUnlimited() || bytes.text().size() <= kShort) return bytes.text();
  const double mebi = static_cast<double>(bytes.value) / (1 << 20);
  return mebi < 1024 ? fmt::format("{:.0f}Mi", mebi) : fmt::format("{:.1f}Gi", mebi / 1024);
}

std::string roughly(BitRate rate) {
  if (rate.text().size() <= 5 || rate.isUnlimited()) return rate.text();
  const auto bits = static_cast<double>(rate.value);
  if (bits >= 1e9) return fmt::format("{:.1f}G", bits / 1e9);
  return bits >= 1e6 ? fmt::format("{:.1f}M", bits / 1e6) : fmt::format("{:.0f}k", bits / 1e3);
}

}  // namespace nodefit::api
