#include "output/advice.h"

#include <algorithm>

namespace nodefit::commands {
namespace {

controller::Target advisedTarget;

std::string clusterFlagsOf(const controller::Target& target) {
  std::string flags;
  if (!target.kubeconfig.empty()) flags += " --kubeconfig " + shellWord(target.kubeconfig);
  if (!target.context.empty()) flags += " --context " + shellWord(target.context);
  return flags;
}

std::string completed(std::string_view command) {
  const std::string first(command.substr(0, command.find(" | ")));
  const std::string rest(command.substr(first.size()));
  const auto [program, words] = cut(first, ' ');
  if (program == "nodefit") return commandFor(std::string(words), advisedTarget) + rest;
  // A command about one Node may be meant for a workload cluster.
  if (program == "kubectl" && !words.contains(" node ")) return first + clusterFlagsOf(advisedTarget) + rest;
  return std::string(command);
}

}  // namespace

std::string shellWord(const std::string& word) {
  const auto isPlain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("/:._-@=").contains(c);
  };
  if (std::ranges::all_of(word, isPlain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string commandFor(const std::string& words, const controller::Target& target) {
  std::string command = "nodefit " + words + clusterFlagsOf(target);
  for (const std::string& endpoint : target.runtimeEndpoints) command += " --runtime-endpoint " + shellWord(endpoint);
  return command + (target.matchUnlabeled ? " --match-unlabeled-containers" : "");
}

void adviseFor(const controller::Target& target) { advisedTarget = target; }

std::string withTargetFlags(std::string_view message) {
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(message, '`')) {
    const bool isQuoted = pieces.size() % 2 == 1;
    pieces.push_back(isQuoted ? completed(piece) : std::string(piece));
  }
  return join(pieces, "`");
}

}  // namespace nodefit::commands
