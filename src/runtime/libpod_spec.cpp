#include <nlohmann/json.hpp>

#include "engines.h"

namespace nodefit::runtime {
namespace {

Json optionsIn(std::string_view list) { return list.empty() ? Json::array() : Json(split(list, ',')); }

void addMounts(const Value& host, Json& spec) {
  for (const std::string& bind : host["Binds"].textList()) {
    const auto [source, rest] = cut(bind, ':');
    const auto [target, options] = cut(rest, ':');
    if (source.starts_with('/')) {
      spec["mounts"].push_back(
          {{"type", "bind"}, {"source", source}, {"destination", target}, {"options", optionsIn(options)}});
    } else {
      spec["volumes"].push_back({{"Name", source}, {"Dest", target}, {"Options", optionsIn(options)}});
    }
  }
  for (const auto& [target, options] : host["Tmpfs"].textMap()) {
    spec["mounts"].push_back(
        {{"type", "tmpfs"}, {"source", "tmpfs"}, {"destination", target}, {"options", optionsIn(options)}});
  }
}

void addPrivileges(const Value& host, Json& spec) {
  spec["privileged"] = host["Privileged"].isTrue();
  spec["cap_add"] = host["CapAdd"].textList();
  spec["cap_drop"] = host["CapDrop"].textList();
  for (const std::string& option : host["SecurityOpt"].textList()) {
    const auto [key, value] = cut(option, '=');
    if (key == "seccomp") spec["seccomp_profile_path"] = value;
    if (key == "apparmor") spec["apparmor_profile"] = value;
    if (key == "label") spec["selinux_opts"].push_back(value);
  }
  for (const Value& device : host["Devices"].items()) {
    spec["devices"].push_back({{"path", device["PathOnHost"].text() + ":" + device["PathInContainer"].text()}});
  }
}

Json resourcesOf(const Value& host) {
  Json resources = Json::object();
  if (host["CpuQuota"]) resources["cpu"] = {{"quota", host["CpuQuota"].json()}, {"period", kDefaultCpuPeriod}};
  if (host["CpusetCpus"]) resources["cpu"]["cpus"] = host["CpusetCpus"].json();
  if (host["Memory"]) resources["memory"]["limit"] = host["Memory"].json();
  if (host["MemorySwap"]) resources["memory"]["swap"] = host["MemorySwap"].json();
  if (host["PidsLimit"]) resources["pids"]["limit"] = host["PidsLimit"].json();
  return resources;
}

}  // namespace

Json libpodSpecOf(const std::string& name, const Value& body) {
  const Value host = body["HostConfig"];
  Json spec{{"name", name},
            {"hostname", body["Hostname"].text()},
            {"image", body["Image"].text()},
            {"labels", body["Labels"].textMap()},
            {"terminal", body["Tty"].isTrue()},
            {"cgroupns", {{"nsmode", "private"}}},
            {"cgroup_parent", host["CgroupParent"].text()},
            {"netns", {{"nsmode", "bridge"}}},
            {"hostadd", host["ExtraHosts"].textList()},
            {"dns_search", host["DnsSearch"].textList()},
            {"restart_policy", host["RestartPolicy"]["Name"].text()},
            {"resource_limits", resourcesOf(host)}};
  spec["Networks"][host["NetworkMode"].text()] = Json::object();
  for (const std::string& variable : body["Env"].textList()) {
    const auto [key, value] = cut(variable, '=');
    spec["env"][std::string(key)] = value;
  }
  addMounts(host, spec);
  addPrivileges(host, spec);
  return spec;
}

}  // namespace nodefit::runtime
