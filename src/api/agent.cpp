#include "nodefit/api/agent.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <tuple>

namespace nodefit::api {
namespace {

template <class T, class... Others>
constexpr bool kIsOneOf = (std::is_same_v<T, Others> || ...);

/// A struct travels as the list of its members. A structured binding stops compiling when a member is added.
template <class T>
auto membersOf(T& value) {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::is_empty_v<Plain>) {
    return std::tie();
  } else if constexpr (std::is_same_v<Plain, KubeletState>) {
    auto& [obstacle, readOnly, restart, settings, started, drifted, lastError, runcObstacle, interrupted, outdated,
           healthy, restartedAgo, disk, config, podMemoryLimit, podCpuWeight, enforced, movesDisk, diskError] = value;
    return std::tie(obstacle, readOnly, restart, settings, started, drifted, lastError, runcObstacle, interrupted,
                    outdated, healthy, restartedAgo, disk, podMemoryLimit, podCpuWeight, enforced, movesDisk,
                    diskError);
  } else if constexpr (std::is_same_v<Plain, Limits>) {
    return std::apply([&value](const auto&... limit) { return std::tie(value.cpus, limit.in(value)...); }, kLimits);
  } else if constexpr (kIsOneOf<Plain, Sample, KubeletReport>) {
    auto& [first, second, third, fourth, fifth] = value;
    return std::tie(first, second, third, fourth, fifth);
  } else if constexpr (kIsOneOf<Plain, OomKill, Hardware, Preflight>) {
    auto& [first, second, third, fourth] = value;
    return std::tie(first, second, third, fourth);
  } else if constexpr (kIsOneOf<Plain, ChangeKubelet, ChangeReport, Throttling>) {
    auto& [first, second, third] = value;
    return std::tie(first, second, third);
  } else if constexpr (kIsOneOf<Plain, KubeletHealth, Error, RunPreflight>) {
    auto& [first, second] = value;
    return std::tie(first, second);
  } else {
    auto& [only] = value;
    return std::tie(only);
  }
}

template <class T>
constexpr bool kIsPlainJson =
    std::is_arithmetic_v<T> || std::is_enum_v<T> ||
    kIsOneOf<T, std::string, StringMap, std::vector<std::string>, std::map<std::string, double>>;

template <class T>
constexpr bool kTravelsAsText = std::is_same_v<T, CpuSet> || std::is_same_v<T, KubeletSettings>;

template <class T>
Json pack(const T& value) {
  if constexpr (kIsPlainJson<T>) {
    return value;
  } else if constexpr (kTravelsAsText<T>) {
    return value.text();
  } else if constexpr (std::is_same_v<T, std::chrono::seconds>) {
    return value.count();
  } else if constexpr (requires { value.has_value(); }) {
    return value ? pack(*value) : Json();
  } else if constexpr (requires { value.index(); }) {
    return Json::array({value.index(), std::visit([](const auto& held) { return pack(held); }, value)});
  } else if constexpr (requires { value.begin(); }) {
    Json items = Json::array();
    for (const auto& item : value) items.push_back(pack(item));
    return items;
  } else {
    return std::apply([](const auto&... member) { return Json::array({pack(member)...}); }, membersOf(value));
  }
}

/// Throws where the JSON is not what `pack` writes.
template <class T>
void unpack(const Json& json, T& value) {
  if constexpr (kIsPlainJson<T>) {
    json.get_to(value);
  } else if constexpr (std::is_same_v<T, CpuSet>) {
    value = CpuSet::parse(json.get<std::string>()).value();
  } else if constexpr (std::is_same_v<T, KubeletSettings>) {
    value = KubeletSettings::parse(json.get<std::string>());
  } else if constexpr (std::is_same_v<T, std::chrono::seconds>) {
    value = std::chrono::seconds(json.get<std::int64_t>());
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) unpack(json, value.emplace());
  } else if constexpr (requires { value.begin(); }) {
    for (const Json& item : json) unpack(item, value.emplace_back());
  } else {
    std::apply(
        [&json](auto&... member) {
          [[maybe_unused]] std::size_t next = 0;
          (unpack(json.at(next++), member), ...);
        },
        membersOf(value));
  }
}

template <class Variant, std::size_t index = 0>
Variant unpackVariant(const Json& json) {
  if constexpr (index == std::variant_size_v<Variant>) {
    throw std::bad_variant_access();
  } else {
    if (json.at(0) != index) return unpackVariant<Variant, index + 1>(json);
    Variant held(std::in_place_index<index>);
    unpack(json.at(1), std::get<index>(held));
    return held;
  }
}

constexpr auto kLauncherNames = std::to_array<std::string_view>({"unknown", "systemd", "k3s", "k0s"});

}  // namespace

std::string_view nameOf(Launcher launcher) { return kLauncherNames.at(std::to_underlying(launcher)); }

Launcher launcherNamed(std::string_view name) {
  const auto* found = std::ranges::find(kLauncherNames, name);
  return found == kLauncherNames.end() ? Launcher::Unknown : static_cast<Launcher>(found - kLauncherNames.begin());
}

std::string encodeRequest(const AgentRequest& request) { return serialize(pack(request)); }

Result<AgentRequest> decodeRequest(std::string_view text) {
  try {
    return unpackVariant<AgentRequest>(Json::parse(text));
  } catch (const std::exception&) {
    return fail(ErrorKind::Invalid, "this is not a request of nodefit's");
  }
}

std::string encodeReply(const Result<AgentReply>& reply) {
  return serialize(reply ? Json{{"reply", pack(*reply)}} : Json{{"error", pack(reply.error())}});
}

Result<AgentReply> decodeReply(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    if (json.contains("reply")) return unpackVariant<AgentReply>(json.at("reply"));
    Error error{};
    unpack(json.at("error"), error);
    return std::unexpected(std::move(error));
  } catch (const std::exception&) {
    return fail(ErrorKind::Unavailable, "the agent's reply was cut short");
  }
}

}  // namespace nodefit::api
