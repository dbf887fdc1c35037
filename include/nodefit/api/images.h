#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

/// What containerd's `ctr` prints of a node's images.
namespace nodefit::api {

struct StoredImage {
  std::string name;
  std::string digest;
  std::string labels;
};

/// Reads the output of `ctr images list`.
std::vector<StoredImage> parseImageList(std::string_view table);

/// Which images came from a registry. containerd labels what it pulls with where it came from.
class PulledImages {
 public:
  /// Reads the output of `ctr content list`.
  explicit PulledImages(std::string_view table);

  [[nodiscard]] bool contains(const StoredImage& image) const;

 private:
  std::map<std::string, std::string> labelsByDigest_;
};

}  // namespace nodefit::api
