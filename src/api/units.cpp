#include "nodefit/api/units.h"

namespace nodefit::api {

std::string roughly(Bytes bytes) {
  constexpr std::size_t kShort = 6;
  if (bytes.isUnlimited() || bytes.text().size() <= kShort) return bytes.text();
  const double mebi = static_cast<double>(bytes.value) / (1 << 20);
  return mebi < 1024 ? fmt::format("{:.0f}Mi", mebi) : fmt::format("{:.1f}Gi", mebi / 1024);
}

}  // namespace nodefit::api
