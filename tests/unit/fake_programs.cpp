#include "fake_programs.h"

#include <algorithm>
#include <span>

namespace nodefit::test {
namespace {

std::string wordAfter(const api::Words& command, std::string_view word) {
  const auto found = std::ranges::find(command, word);
  return command.end() - found > 1 ? found[1] : "";
}

Result<std::string> doneIf(bool isPossible) {
  if (isPossible) return "";
  return fail(ErrorKind::Unavailable, "RTNETLINK answers: Invalid argument");
}

std::string queuesAsJson(const FakeNetwork::Device& device) {
  std::string root = R"({"kind": "noqueue", "handle": "0:", "root": true})";
  if (device.bytesASecond) {
    root = fmt::format(R"({{"kind": "tbf", "handle": "6e66:", "root": true, "options": {{"rate": {}}}}})",
                       *device.bytesASecond);
  }
  return "[" + root + (device.hasIngress ? R"(, {"kind": "ingress", "handle": "ffff:"}])" : "]");
}

Result<std::string> runQdisc(FakeNetwork::Device& device, const api::Words& command) {
  const std::string& verb = command[2];
  if (command.back() == "ingress") {
    const bool had = std::exchange(device.hasIngress, verb != "del");
    device.redirects &= device.hasIngress;
    return doneIf(had || verb != "del");
  }
  if (verb == "del") {
    device.favouredPorts.clear();
    return doneIf(std::exchange(device.bytesASecond, std::nullopt).has_value());
  }
  if (std::ranges::count(command, "root") == 0) return doneIf(device.bytesASecond.has_value());
  if (device.bytesASecond) return doneIf(false);
  device.bytesASecond = std::stoll(wordAfter(command, "rate"));
  return "";
}

Result<std::string> runFilter(FakeNetwork::Device& device, const api::Words& command) {
  const std::string& verb = command[2];
  if (verb == "show") {
    return device.redirects ? "filter pref 28262 u32 mirred (Egress Redirect to device nodefit-in)" : "";
  }
  if (verb == "del") return doneIf(std::exchange(device.redirects, false));
  if (std::ranges::count(command, "ingress") > 0) return doneIf(device.redirects = device.hasIngress);
  if (const std::string port = wordAfter(command, "dport"); !port.empty()) device.favouredPorts.insert(port);
  return doneIf(device.bytesASecond.has_value());
}

}  // namespace

Result<std::string> FakeNetwork::run(const api::Words& command) {
  if (command[0] == "ip") {
    if (command[2] == "del") return doneIf(devices.erase(command[3]) > 0);
    if (!hasIfb) return fail(ErrorKind::Unavailable, "ip link failed: Error: Unknown device type.");
    return doneIf(devices.try_emplace(command[3]).second);
  }
  const auto device = devices.find(wordAfter(command, "dev"));
  if (device == devices.end()) return doneIf(false);
  if (command[1] == "-json") return queuesAsJson(device->second);
  if (command[1] == "qdisc") return runQdisc(device->second, command);
  if (command[1] == "filter") return runFilter(device->second, command);
  return doneIf(device->second.bytesASecond.has_value());
}

Result<std::string> FakeImages::run(const api::Words& command) {
  if (const std::string name = wordAfter(command, "label"); !name.empty()) {
    for (const std::string& word : std::span(command).last(2)) {
      const auto [key, value] = cut(word, '=');
      byName.at(name).labels[std::string(key)] = value;
    }
    std::erase_if(byName.at(name).labels, [](const auto& label) { return label.second.empty(); });
    return "";
  }
  const bool listsImages = wordAfter(command, "images") == "list";
  std::string table = "HEADER\n";
  for (const auto& [name, image] : byName) {
    if (!listsImages) {
      table +=
          fmt::format("{} 1kB 1h {}\n", image.digest, image.isPulled ? "containerd.io/distribution.source.a=b" : "-");
      continue;
    }
    table += fmt::format("{} manifest {} 1MiB linux/amd64 ", name, image.digest);
    for (const auto& [key, value] : image.labels) table += fmt::format("{}={},", key, value);
    table += "\n";
  }
  return table;
}

}  // namespace nodefit::test
