#pragma once

#include <unistd.h>

#include <cerrno>

namespace nodefit::agent {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  /// Leaves `errno` as it is.
  ~Descriptor() {
    const int cause = errno;
    close(number_);
    errno = cause;
  }

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

}  // namespace nodefit::agent
