#include "nodefit/api/images.h"

#include "nodefit/document/text.h"

namespace nodefit::api {

std::vector<StoredImage> parseImageList(std::string_view table) {
  std::vector<StoredImage> images;
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> columns = splitAtSpaces(line);
    if (columns.size() < 3 || !columns[2].starts_with("sha256:")) continue;
    images.push_back({std::string(columns[0]), std::string(columns[2]), std::string(columns.back())});
  }
  return images;
}

PulledImages::PulledImages(std::string_view table) {
  for (const std::string_view line : split(table, '\n')) {
    if (line.contains("containerd.io/distribution.source.")) labelsByDigest_.emplace(splitAtSpaces(line).front(), line);
  }
}

bool PulledImages::contains(const StoredImage& image) const {
  const auto labels = labelsByDigest_.find(image.digest);
  if (labels == labelsByDigest_.end()) return false;
  // An image that was pulled may also have been loaded under a name that no registry knows.
  const std::string_view path = cut(image.name, '/').second;
  return labels->second.contains(path.substr(0, path.find_first_of(":@")));
}

}  // namespace nodefit::api
