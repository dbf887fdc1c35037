#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "../descriptor.h"
#include "linux_kernel.h"

namespace nodefit::agent {
namespace {

/// For execv. It points into `words`.
std::vector<char*> pointersTo(const Words& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// Made ready beforehand, because a signal handler may not allocate.
struct NextProgram {
  Program program;
  std::vector<char*> arguments;

  void set(const Program& next) {
    program = next;
    arguments = pointersTo(program.arguments);
  }
};

NextProgram fallback;

bool isThisProgram(const char* path) {
  struct stat self{};
  struct stat other{};
  if (stat("/proc/self/exe", &self) != 0 || stat(path, &other) != 0) return false;
  return self.st_dev == other.st_dev && self.st_ino == other.st_ino;
}

[[noreturn]] void execute(const NextProgram& next) {
  alarm(0);
  for (const std::string& path : next.program.paths) {
    if (!isThisProgram(path.c_str())) execv(path.c_str(), next.arguments.data());
  }
  _exit(next.program.paths.empty() ? 0 : 127);
}

/// Starts a program whose input is empty, and whose output and errors go to `output`.
Result<pid_t> spawn(const Words& command, int output, short flags) {
  posix_spawn_file_actions_t files{};
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&files, output, stream);
  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, flags);
  pid_t child = 0;
  const int code =
      posix_spawnp(&child, command.front().c_str(), &files, &attributes, pointersTo(command).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (code == 0) return child;
  if (code == ENOENT) return fail(ErrorKind::NotFound, "the node has no {}", command.front());
  errno = code;
  return systemError("start", command.front());
}

}  // namespace

Result<std::string> LinuxKernel::run(const Words& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return systemError("start", command.front());
  const Descriptor reading(ends[0]);
  const pid_t child = TRY(spawn(command, Descriptor(ends[1]).number(), 0));
  std::string output;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = read(reading.number(), block.data(), block.size())) > 0;) {
    output.append(block.data(), count);
  }
  int status = 0;
  if (waitpid(child, &status, 0) == child && status == 0) return output;
  return fail(ErrorKind::Unavailable, "{} {} failed: {}", command[0], command[1], trim(output).substr(0, 300));
}

Result<> LinuxKernel::tryFork() {
  const pid_t child = fork();
  if (child < 0) return systemError("start", "a process");
  if (child == 0) _exit(0);
  waitpid(child, nullptr, 0);
  return {};
}

Result<> LinuxKernel::detach(const Words& command) {
  // Through a child that ends at once, so that the program which we may become does not inherit it.
  const pid_t child = fork();
  if (child < 0) return systemError("start", command.front());
  if (child == 0) _exit(spawn(command, open("/dev/null", O_WRONLY | O_CLOEXEC), POSIX_SPAWN_SETSID) ? 0 : 1);
  int status = 0;
  if (waitpid(child, &status, 0) == child && status == 0) return {};
  return fail(ErrorKind::Failed, "cannot start {}", command.front());
}

void LinuxKernel::fallBackTo(const Program& program) {
  constexpr unsigned kLongestSeconds = 30;
  static std::array<char, 65'536> handlerStack;
  fallback.set(program);
  const stack_t stack{.ss_sp = handlerStack.data(), .ss_size = handlerStack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { execute(fallback); };
  // A signal that is blocked in its handler would stay blocked in the next program.
  action.sa_flags = SA_ONSTACK | SA_NODEFER;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGALRM}) sigaction(number, &action, nullptr);
  std::set_terminate([] { execute(fallback); });
  alarm(kLongestSeconds);
}

void LinuxKernel::become(const Program& program) {
  NextProgram next;
  next.set(program);
  execute(next);
}

bool LinuxKernel::signal(Pid process, Signal signal) {
  constexpr std::array kNumbers{0, SIGSTOP, SIGTERM, SIGKILL};
  return process > 0 && kill(static_cast<pid_t>(process), kNumbers.at(std::to_underlying(signal))) == 0;
}

Pid LinuxKernel::ownPid() const { return getpid(); }

}  // namespace nodefit::agent
