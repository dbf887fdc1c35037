#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nodefit::api {

using Words = std::vector<std::string>;

/// Every value of a flag, written as `--name=value` or as `--name value`.
Words flagValues(std::span<const std::string> words, std::string_view name);
/// The last of them, which is the one that counts.
std::optional<std::string> flagValue(std::span<const std::string> words, std::string_view name);

/// The kubelet's flag for one `--kubelet-arg` of k3s, such as "max-pods=30" or "eviction-hard+=…".
std::string flagOfKubeletArg(std::string_view argument);

}  // namespace nodefit::api
