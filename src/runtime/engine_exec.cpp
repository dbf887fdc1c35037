#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <thread>

#include "engines.h"
#include "nodefit/runtime/wire.h"

/// Running a program in a container.
namespace nodefit::runtime {
namespace {

/// How runc and crun say that the container's pids are used up. runc's own start-up dies of it.
bool saysOutOfProcesses(std::string_view output) {
  return std::ranges::any_of(std::array{"Resource temporarily unavailable", "resource temporarily unavailable",
                                        "failed to create new OS thread", "read init-p", "procReady not received"},
                             [output](const char* words) { return output.contains(words); });
}

Json attached() { return {{"Detach", false}, {"Tty", false}}; }

}  // namespace

Result<std::string> EngineApi::createExec(const std::string& id, const std::vector<std::string>& command) const {
  const Json process{{"Cmd", command}, {"User", "0"}, {"AttachStdout", true}, {"AttachStderr", true}};
  const std::string created = TRY(post(containerPath(id, "exec"), process));
  const std::string execId = TRY(Value::parse(created))["Id"].text();
  if (execId.empty()) return fail(ErrorKind::Unavailable, "the engine's reply is not an exec session");
  return versioned("/exec/" + http::escape(execId));
}

/// The stream can close a moment before the engine has the exit code.
Result<std::int64_t> EngineApi::exitCodeOf(const std::string& session) const {
  for (Backoff backoff(Duration(2), Duration(500));;) {
    const Value state = TRY(get(session + "/json"));
    if (!state["Running"].isTrue() && state["ExitCode"]) return state["ExitCode"].integer();
    const Duration wait = backoff.next();
    if (wait == Duration(500)) return fail(ErrorKind::Unavailable, "lost the output of a command in the container");
    std::this_thread::sleep_for(wait);
  }
}

Result<ExecResult> EngineApi::exec(const std::string& id, const std::vector<std::string>& command,
                                   Duration timeout) const {
  const std::string session = TRY(createExec(id, command));
  const Time deadline = Clock::now() + timeout;
  const Result<std::string> output = post(session + "/start", attached(), timeout);
  // Either the engine or the command hangs. If it is the engine, it will not say how the command is doing.
  if (!output && Clock::now() >= deadline && get(session + "/json")) {
    return fail(ErrorKind::Stuck, "a command did not finish in the container within {} s", timeout.count() / 1000);
  }
  if (!output && saysOutOfProcesses(output.error().message)) {
    return fail(ErrorKind::Stuck, "{}", output.error().message);
  }
  const std::string frames = TRY(output);
  ExecResult result{.exitCode = TRY(exitCodeOf(session))};
  if (result.exitCode != 0 && saysOutOfProcesses(frames)) {
    return fail(ErrorKind::Stuck, "the container can start no process");
  }
  // Podman tells of a failure to launch outside the frames.
  const auto streams = splitStreams(frames);
  std::tie(result.out, result.err) = result.exitCode == 0 ? TRY(streams) : streams.value_or(std::pair("", frames));
  return result;
}

Result<> EngineApi::execInto(const std::string& id, const std::vector<std::string>& command,
                             const std::function<Result<>(std::string_view)>& sink) const {
  const std::string session = TRY(createExec(id, command));
  std::string pending;
  std::string errors;
  const auto onBytes = [&](std::string_view bytes) {
    pending += bytes;
    std::string_view rest = pending;
    const auto [out, err] = takeWholeFrames(rest);
    pending.erase(0, pending.size() - rest.size());
    errors += err;
    return sink(out);
  };
  const http::Request request{.method = "POST",
                              .target = session + "/start",
                              .headers = {"Content-Type: application/json"},
                              .body = serialize(attached()),
                              .timeout = std::chrono::minutes(2)};
  TRY(requireSuccess(http_->stream(request, {.onBytes = onBytes})));
  if (TRY(exitCodeOf(session)) != 0) return fail(ErrorKind::Failed, "{}", trim(errors).substr(0, 600));
  TRY(splitStreams(pending));
  return {};
}

}  // namespace nodefit::runtime
