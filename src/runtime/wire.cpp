#include "nodefit/runtime/wire.h"

#include <charconv>
#include <ctime>
#include <numeric>

namespace nodefit::runtime {
namespace {

constexpr std::size_t kTarBlock = 512;
constexpr std::size_t kTarSizeAt = 124;
constexpr std::size_t kTarChecksumAt = 148;
constexpr std::size_t kTarTypeAt = 156;
constexpr std::size_t kTarMagicAt = 257;

std::size_t roundUpToBlock(std::size_t size) { return (size + kTarBlock - 1) / kTarBlock * kTarBlock; }

}  // namespace

std::pair<std::string, std::string> takeWholeFrames(std::string_view& frames) {
  constexpr std::size_t kHeader = 8;  // The stream's number, three zeros, and a big-endian length.
  std::pair<std::string, std::string> streams;
  while (frames.size() >= kHeader && frames[0] >= 1 && frames[0] <= 3) {
    std::size_t length = 0;
    for (const char byte : frames.substr(4, 4)) length = (length << 8) | static_cast<unsigned char>(byte);
    if (length > frames.size() - kHeader) break;
    (frames[0] == 1 ? streams.first : streams.second) += frames.substr(kHeader, length);
    frames.remove_prefix(kHeader + length);
  }
  return streams;
}

Result<std::pair<std::string, std::string>> splitStreams(std::string_view frames) {
  std::pair<std::string, std::string> streams = takeWholeFrames(frames);
  if (!frames.empty()) return fail(ErrorKind::Unavailable, "the output of a command in the container is cut short");
  return streams;
}

std::string packFile(std::string_view name, std::string_view contents, unsigned mode) {
  std::string archive(kTarBlock, '\0');
  const auto put = [&archive](std::size_t at, std::string_view text) { archive.replace(at, text.size(), text); };
  put(0, name.substr(0, 99));
  // Mode, owner, group, size and time, each ended by a space; then a blank checksum, and the type.
  put(100, fmt::format("{:07o} 0000000 0000000 {:011o} {:011o}         0", mode, contents.size(), std::time(nullptr)));
  put(kTarMagicAt, "ustar");
  put(kTarMagicAt + 6, "00");
  const auto sum = [](unsigned total, char byte) { return total + static_cast<unsigned char>(byte); };
  put(kTarChecksumAt, fmt::format("{:07o}", std::accumulate(archive.begin(), archive.end(), 0U, sum)));
  archive += contents;
  archive.resize(roundUpToBlock(archive.size()) + (2 * kTarBlock));
  return archive;
}

Result<std::string> unpackFile(std::string_view archive) {
  while (archive.size() >= kTarBlock) {
    if (archive.front() == '\0') return "";
    std::size_t size = 0;
    const std::string_view digits = archive.substr(kTarSizeAt, 12);
    const bool parsed = std::from_chars(digits.data(), digits.data() + digits.size(), size, 8).ec == std::errc();
    if (!parsed || roundUpToBlock(size) > archive.size() - kTarBlock) break;
    if (archive[kTarTypeAt] == '0') return std::string(archive.substr(kTarBlock, size));
    archive.remove_prefix(kTarBlock + roundUpToBlock(size));
  }
  return fail(ErrorKind::Unavailable, "the engine's reply is not a tar archive");
}

}  // namespace nodefit::runtime
