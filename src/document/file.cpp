#include "nodefit/document/file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

namespace nodefit {

Result<std::string> readFile(const std::string& path, std::size_t mostBytes) {
  const auto unreadable = [&path](int code) {
    return fail(code == ENOENT ? ErrorKind::NotFound : ErrorKind::Invalid, "cannot read {}: {}", path,
                std::generic_category().message(code));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return unreadable(errno);
  std::string text;
  std::array<char, 4096> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    text.append(block.data(), count);
    if (text.size() > mostBytes) {
      return fail(ErrorKind::Invalid, "{} is larger than the limit of {} MiB; split it", path, mostBytes >> 20);
    }
  }
  if (std::ferror(file.get()) != 0) return unreadable(errno);
  return text;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here changes the environment.
  return value == nullptr ? "" : value;
}

}  // namespace nodefit
