#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "nodefit/api/host.h"
#include "nodefit/http/client.h"
#include "nodefit/runtime/container.h"
#include "nodefit/time/backoff.h"

namespace nodefit::runtime {

struct ExecResult {
  std::int64_t exitCode = 0;
  std::string out;
  std::string err;
};

/// The calls of Docker's API that Podman serves too, at a version that both sides speak. Safe from any thread.
class EngineApi {
 public:
  static constexpr unsigned kPlain = 0644;
  static constexpr unsigned kExecutable = 0755;

  static Result<EngineApi> negotiate(std::shared_ptr<http::Client> http);

  /// Podman's own version, or "" for Docker.
  [[nodiscard]] const std::string& podmanVersion() const { return podmanVersion_; }
  /// Prefixes a path with the negotiated version.
  [[nodiscard]] std::string versioned(std::string_view path) const;
  [[nodiscard]] Result<Value> get(const std::string& target) const;
  [[nodiscard]] Result<std::string> post(const std::string& target, const Json& body,
                                         Duration timeout = std::chrono::seconds(10)) const;

  /// The ID and tool of every container, running or not.
  [[nodiscard]] Result<std::vector<std::pair<std::string, NodeTool>>> list() const;
  [[nodiscard]] Result<Container> inspect(const std::string& idOrName) const;
  [[nodiscard]] Result<api::Usage> stats(const std::string& id) const;
  /// Runs a program as root. The arguments reach it as they are, with no shell in between.
  /// Stuck if the container has no process to spare, or the program outlasts `timeout`.
  [[nodiscard]] Result<ExecResult> exec(const std::string& id, const std::vector<std::string>& command,
                                        Duration timeout = std::chrono::seconds(20)) const;
  /// The same for a program with much output, which goes to `sink`. An exit status other than 0 is Failed.
  [[nodiscard]] Result<> execInto(const std::string& id, const std::vector<std::string>& command,
                                  const std::function<Result<>(std::string_view)>& sink) const;
  /// Kills the container and starts it again. The engine sees that through, whatever becomes of us.
  [[nodiscard]] Result<> restart(const std::string& id) const;
  /// Both work on a stopped container, and need no program in it. An absent file reads as "".
  [[nodiscard]] Result<std::string> readFile(const std::string& id, const std::string& path) const;
  [[nodiscard]] Result<> writeFile(const std::string& id, const std::string& path, std::string_view contents,
                                   unsigned mode = kPlain) const;
  /// In bytes, and 0 for an absent file. It is far cheaper than a read, for which Docker 20.10 starts a process.
  [[nodiscard]] Result<std::int64_t> sizeOfFile(const std::string& id, const std::string& path) const;

  /// Extracts a tar archive into a directory of the container.
  [[nodiscard]] Result<> unpack(const std::string& id, const std::string& directory, std::string archive) const;

  /// The whole reply, whose labels and environment may hold secrets.
  [[nodiscard]] Result<Value> inspectWhole(const std::string& idOrName) const;
  /// What a container with a terminal has printed since then.
  [[nodiscard]] Result<std::string> logs(const std::string& id, WallTime since) const;
  [[nodiscard]] Result<> create(const std::string& name, const Json& spec) const;
  [[nodiscard]] Result<> start(const std::string& id) const;
  [[nodiscard]] Result<> kill(const std::string& id) const;
  /// With its anonymous volumes. One that has gone already is no error, and likewise for a volume.
  [[nodiscard]] Result<> remove(const std::string& id) const;
  [[nodiscard]] Result<Value> inspectVolume(const std::string& name) const;
  [[nodiscard]] Result<> createVolume(const std::string& name, const StringMap& labels) const;
  [[nodiscard]] Result<> removeVolume(const std::string& name) const;

  using EventVisitor = std::function<Result<>(const std::string& action, const std::string& id, NodeTool tool)>;
  /// Visits container events until the stream breaks or has been silent for five minutes: it has no heartbeat.
  [[nodiscard]] Result<> watch(const std::function<Result<>()>& onOpen, const EventVisitor& visit) const;

 private:
  [[nodiscard]] Result<http::Response> send(const http::Request& request) const;
  [[nodiscard]] Result<> act(const std::string& id, std::string_view action) const;
  [[nodiscard]] Result<> removeIfPresent(const std::string& target) const;
  /// Gives the session's path.
  [[nodiscard]] Result<std::string> createExec(const std::string& id, const std::vector<std::string>& command) const;
  [[nodiscard]] Result<std::int64_t> exitCodeOf(const std::string& session) const;
  [[nodiscard]] std::string containerPath(const std::string& id, std::string_view rest) const;

  std::shared_ptr<http::Client> http_;
  std::int64_t minorVersion_ = 0;
  std::string podmanVersion_;
};

}  // namespace nodefit::runtime
