#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "nodefit/api/size.h"

/// The fields of a profile that give a size. Profiles are layered, and edited, field by field.
namespace nodefit::api {

enum class ShrinkPolicy : std::uint8_t { Safe, Force };
enum class DeletionPolicy : std::uint8_t { Restore, Orphan };

struct CpuPinning {
  std::optional<CpuSet> pool;
  std::optional<int> cpusPerNode;
  bool share = false;

  bool operator==(const CpuPinning&) const = default;
};

struct Percent {
  std::int64_t value = 0;

  bool operator==(const Percent&) const = default;
};

/// Text is one of a field's choices, or the value of a label or a taint.
using FieldValue = std::variant<Quantity, Percent, std::string, CpuPinning>;

/// By path: "limits.cpu", "labels.zone", "taints.dedicated:NoSchedule" or "cpuPinning". Only what is named is listed.
using Fields = std::map<std::string, FieldValue, std::less<>>;

namespace path {
inline constexpr const char* kPinning = "cpuPinning";
inline constexpr const char* kScope = "total.scope";
inline constexpr const char* kSync = "kubelet.sync";
inline constexpr const char* kEvictionMemory = "kubelet.evictionMemory";
inline constexpr const char* kShrinkPolicy = "shrinkPolicy";
inline constexpr const char* kDeletionPolicy = "deletionPolicy";

inline std::string of(std::string_view section, std::string_view key) { return fmt::format("{}.{}", section, key); }
inline std::string limit(std::string_view resource) { return of("limits", resource); }
inline std::string total(std::string_view resource) { return of("total", resource); }

/// Whether `outer` is this field, or the whole section that it is in.
bool covers(std::string_view outer, std::string_view field);
}  // namespace path

/// For `kubelet.evictionMemory`.
inline constexpr const char* kAuto = "Auto";

/// Whether the field is named, with this choice.
bool hasChoice(const Fields& fields, std::string_view field, std::string_view choice);
/// Whether leaving the field out would mean the same, were there no layer beneath it.
bool isDefault(std::string_view field, const FieldValue& value);

/// A budget that nodes share: an amount, or a percentage of the engine's host.
template <class T>
struct Budget {
  T amount;
  std::int64_t percent = 0;

  [[nodiscard]] T on(T host) const { return percent == 0 ? amount : T{host.value * percent / 100}; }
  [[nodiscard]] std::string text() const { return percent == 0 ? amount.text() : std::to_string(percent) + "%"; }
  bool operator==(const Budget&) const = default;
};

struct Total {
  std::optional<Budget<MilliCpu>> cpu;
  std::optional<Budget<Bytes>> memory;
  bool isCeiling = false;  ///< scope: Selected. The selected nodes that have limits of their own count against it too.

  [[nodiscard]] bool empty() const { return !cpu && !memory; }
  [[nodiscard]] bool dependsOnHost() const { return (cpu && cpu->percent > 0) || (memory && memory->percent > 0); }
  bool operator==(const Total&) const = default;
};

/// What some fields come to, with the defaults of the others.
struct Settings {
  Size size;  ///< Without the CPUs and the shares of `total`, which differ from node to node.
  Total total;
  std::optional<CpuPinning> pinning;
  ShrinkPolicy shrinkPolicy = ShrinkPolicy::Safe;
  DeletionPolicy deletionPolicy = DeletionPolicy::Restore;

  /// Such as "cpu 1, total memory 50%, pinned".
  [[nodiscard]] std::string text() const;
  bool operator==(const Settings&) const = default;
};

Settings settingsOf(const Fields& fields);
Total totalOf(const Fields& fields);
/// The fewest fields that come to these settings.
Fields fieldsOf(const Settings& settings);

/// As they stand in a profile's spec.
Json encodeFields(const Fields& fields);
Result<Fields> decodeFields(const Value& spec);
/// A value as a person reads it. Of a pinning, it gives the part that the path names.
std::string valueText(std::string_view field, const FieldValue& value);

/// A broken rule that ties one field to another.
struct FieldConflict {
  enum class Kind : std::uint8_t { LacksOther, Contradicts };

  std::string field;
  std::vector<std::string> others;  ///< The field needs one of these, or contradicts the only one.
  std::string message;
  Kind kind = Kind::LacksOther;
  bool isIncidental = true;  ///< The field only refines the other, and so may go when that changes.
};

std::vector<FieldConflict> conflictsIn(const Fields& fields);

/// Reservations that leave nothing for pods.
std::vector<FieldConflict> checkReservations(const Size& size);

}  // namespace nodefit::api
