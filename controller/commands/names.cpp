#include "commands/commands.h"
#include "nodefit/capacity/node_status.h"
#include "operator/resources.h"
#include "output/terminal.h"

namespace nodefit::commands {

Result<> names(const Options& options, const std::stop_token& /*stop*/) {
  kube::Client client(TRY(kube::loadConnection(options.target.kubeconfig, options.target.context)),
                      std::chrono::seconds(2));
  const std::map<std::string, kube::Collection> collections{
      {"nodes", capacity::nodeCollection()}, {"profiles", controller::kProfiles}, {"pools", controller::kPools}};
  TRY(client.list(collections.at(options.names.at(0)), [](const Value& object) -> Result<> {
    say(object["metadata"]["name"].text());
    return {};
  }));
  return {};
}

}  // namespace nodefit::commands
