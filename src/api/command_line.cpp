#include "nodefit/api/command_line.h"

#include "nodefit/document/text.h"

namespace nodefit::api {

Words flagValues(std::span<const std::string> words, std::string_view name) {
  const std::string flag = fmt::format("--{}", name);
  Words values;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].starts_with(flag + "=")) values.push_back(words[i].substr(flag.size() + 1));
    if (words[i] == flag && i + 1 < words.size()) values.push_back(words[i + 1]);
  }
  return values;
}

std::optional<std::string> flagValue(std::span<const std::string> words, std::string_view name) {
  const Words values = flagValues(words, name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::string flagOfKubeletArg(std::string_view argument) {
  auto [name, value] = cut(argument, '=');
  if (name.starts_with("--")) name.remove_prefix(2);
  // These say whether the value goes before or after k3s's own.
  if (name.ends_with('+') || name.ends_with('-')) name.remove_suffix(1);
  return fmt::format("--{}={}", name, argument.contains('=') ? value : "true");
}

}  // namespace nodefit::api
