#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "nodefit/error/error.h"

namespace nodefit::api {

/// A set of CPU numbers. Iterates in ascending order.
class CpuSet {
 public:
  static constexpr int kMaxCpus = 8192;

  CpuSet() = default;
  explicit CpuSet(std::vector<int> cpus);
  /// The kernel's list syntax, such as "0-3,8". An empty text is the empty set.
  static Result<CpuSet> parse(std::string_view text);
  static CpuSet firstN(int count);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::size_t size() const { return cpus_.size(); }
  [[nodiscard]] bool empty() const { return cpus_.empty(); }
  [[nodiscard]] bool includes(const CpuSet& other) const;
  [[nodiscard]] auto begin() const { return cpus_.begin(); }
  [[nodiscard]] auto end() const { return cpus_.end(); }

  CpuSet operator|(const CpuSet& other) const;
  CpuSet operator&(const CpuSet& other) const;
  CpuSet operator-(const CpuSet& other) const;
  bool operator==(const CpuSet&) const = default;

 private:
  std::vector<int> cpus_;
};

}  // namespace nodefit::api
