#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <array>
#include <csignal>
#include <thread>

#include "../descriptor.h"
#include "linux_kernel.h"

namespace nodefit::agent {
namespace {

template <class Address>
bool answersHealthzAt(int family, const Address& address) {
  constexpr std::string_view kRequest = "GET /healthz HTTP/1.0\r\n\r\n";
  const Descriptor connection(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 5};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(connection.number(), SOL_SOCKET, option, &patience, sizeof patience);
  }
  if (connect(connection.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return false;
  send(connection.number(), kRequest.data(), kRequest.size(), MSG_NOSIGNAL);
  std::array<char, sizeof "HTTP/1.0 200" - 1> start{};
  recv(connection.number(), start.data(), start.size(), MSG_WAITALL);
  return std::string_view(start.data(), start.size()).ends_with(" 200");
}

}  // namespace

/// k3s listens on ::1 alone where the node's first address is IPv6.
bool LinuxKernel::answersHealthz() {
  const std::uint16_t port = htons(10'248);
  return answersHealthzAt(AF_INET,
                          sockaddr_in{.sin_family = AF_INET, .sin_port = port, .sin_addr = {htonl(INADDR_LOOPBACK)}}) ||
         answersHealthzAt(AF_INET6,
                          sockaddr_in6{.sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = in6addr_loopback});
}

Result<std::shared_ptr<void>> LinuxKernel::lockNode(Duration patience) {
  // A directory that every node has, so that a probe leaves no lock file.
  auto directory = std::make_shared<Descriptor>(open("/etc", O_RDONLY | O_CLOEXEC));
  // It sleeps in the kernel until the alarm. Agents that polled would pile up in a starved node, and starve it further.
  struct sigaction interrupt{};
  interrupt.sa_handler = [](int /*signal*/) {};
  sigaction(SIGALRM, &interrupt, nullptr);
  alarm(static_cast<unsigned>(patience.count() / 1000));
  const bool isOurs = flock(directory->number(), LOCK_EX) == 0;
  alarm(0);
  if (!isOurs) return fail(ErrorKind::Unavailable, "an earlier change is still under way");
  return directory;
}

void LinuxKernel::sleep(Duration duration) { std::this_thread::sleep_for(duration); }

void LinuxKernel::sleepUntilWritten(const std::string& directory, Duration longest) {
  // Instances are scarce, so a node that has no such directory takes none. `poll` passes over a negative descriptor.
  const Descriptor watcher(Root("").isDirectory(directory) ? inotify_init1(IN_CLOEXEC) : -1);
  inotify_add_watch(watcher.number(), directory.c_str(), IN_CLOSE_WRITE | IN_MOVED_TO | IN_ATTRIB);
  pollfd watched{.fd = watcher.number(), .events = POLLIN};
  poll(&watched, 1, static_cast<int>(longest.count()));
}

}  // namespace nodefit::agent
