#include "nodefit/api/cpuset.h"

#include <algorithm>
#include <bitset>
#include <iterator>
#include <numeric>

#include "nodefit/document/text.h"

namespace nodefit::api {
namespace {

CpuSet combine(const CpuSet& left, const CpuSet& right, auto operation) {
  std::vector<int> cpus;
  operation(left, right, std::back_inserter(cpus));
  return CpuSet(std::move(cpus));
}

}  // namespace

CpuSet::CpuSet(std::vector<int> cpus) : cpus_(std::move(cpus)) {
  std::ranges::sort(cpus_);
  cpus_.erase(std::ranges::unique(cpus_).begin(), cpus_.end());
}

Result<CpuSet> CpuSet::parse(std::string_view text) {
  if (text.empty()) return CpuSet();
  std::bitset<kMaxCpus> seen;
  std::vector<int> cpus;
  for (const std::string_view range : split(text, ',')) {
    const auto [from, to] = cut(range, '-');
    const auto first = toInteger(from);
    const auto last = range.contains('-') ? toInteger(to) : first;
    if (!first || !last || to.starts_with('-')) {
      return fail(ErrorKind::Invalid, "{} is not a CPU list; write numbers and ranges, such as \"0-3,8\"", quote(text));
    }
    if (*first > *last) {
      return fail(ErrorKind::Invalid, "the range {} runs backwards; write {}-{}", quote(range), *last, *first);
    }
    if (*last >= kMaxCpus) return fail(ErrorKind::Invalid, "CPU {} is too high; use 0 to {}", *last, kMaxCpus - 1);
    for (auto cpu = static_cast<int>(*first); cpu <= *last; ++cpu) {
      if (!seen[cpu]) cpus.push_back(cpu);
      seen[cpu] = true;
    }
  }
  return CpuSet(std::move(cpus));
}

CpuSet CpuSet::firstN(int count) {
  std::vector<int> cpus(std::clamp(count, 0, kMaxCpus));
  std::iota(cpus.begin(), cpus.end(), 0);
  return CpuSet(std::move(cpus));
}

std::string CpuSet::text() const {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < cpus_.size(); first = ++last) {
    while (last + 1 < cpus_.size() && cpus_[last + 1] == cpus_[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(cpus_[first]) : fmt::format("{}-{}", cpus_[first], cpus_[last]));
  }
  return join(ranges, ",");
}

bool CpuSet::includes(const CpuSet& other) const { return std::ranges::includes(cpus_, other.cpus_); }
CpuSet CpuSet::operator|(const CpuSet& other) const { return combine(*this, other, std::ranges::set_union); }
CpuSet CpuSet::operator&(const CpuSet& other) const { return combine(*this, other, std::ranges::set_intersection); }
CpuSet CpuSet::operator-(const CpuSet& other) const { return combine(*this, other, std::ranges::set_difference); }

}  // namespace nodefit::api
