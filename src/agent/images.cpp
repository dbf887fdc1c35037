#include "images.h"

#include <set>

namespace nodefit::agent {
namespace {

constexpr const char* kBlobs = "/var/lib/containerd/io.containerd.content.v1.content/blobs/sha256";
constexpr const char* kPinLabel = "io.cri-containerd.pinned";
constexpr const char* kOwnPinLabel = "nodefit.dev/pinned";

struct StoredImage {
  std::string name;
  std::string digest;
  bool isPinned = false;
  bool isPinnedByUs = false;
};

Result<std::string> ctr(const System& node, Words arguments) {
  // A containerd that is down is not waited for.
  arguments.insert(arguments.begin(), {"ctr", "--namespace=k8s.io", "--connect-timeout=2s"});
  return node.kernel.run(arguments);
}

Result<std::vector<StoredImage>> storedImages(const System& node) {
  const std::string table = TRY(ctr(node, {"images", "list"}));
  std::vector<StoredImage> images;
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> columns = splitAtSpaces(line);
    if (columns.size() < 3 || !columns[2].starts_with("sha256:")) continue;
    images.push_back({std::string(columns[0]), std::string(columns[2]),
                      line.contains(fmt::format("{}=pinned", kPinLabel)), line.contains(kOwnPinLabel)});
  }
  return images;
}

/// containerd labels what it pulls with where it came from.
Result<std::set<std::string>> pulledDigests(const System& node) {
  const std::string table = TRY(ctr(node, {"content", "list"}));
  std::set<std::string> digests;
  for (const std::string_view line : split(table, '\n')) {
    if (line.contains("containerd.io/distribution.source.")) digests.emplace(splitAtSpaces(line).front());
  }
  return digests;
}

/// kind pulls its own images while its node image is built, so they too are labelled as pulled.
bool cameWithNode(const Root& files, const StoredImage& image) {
  const auto stored = files.modified(fmt::format("{}/{}", kBlobs, cut(image.digest, ':').second));
  return stored && stored < files.modified("/kind/kubeadm.conf");
}

Result<> labelImage(const System& node, const StoredImage& image, std::string_view value) {
  TRY(ctr(node, {"images", "label", image.name, fmt::format("{}={}", kPinLabel, value),
                 fmt::format("{}={}", kOwnPinLabel, value)}));
  return {};
}

}  // namespace

Result<> pinImages(const System& node) {
  const std::vector<StoredImage> images = TRY(storedImages(node));
  const std::set<std::string> pulled = TRY(pulledDigests(node));
  for (const StoredImage& image : images) {
    const bool canBePulled = pulled.contains(image.digest) && !cameWithNode(node.files, image);
    if (!image.isPinned && !canBePulled) TRY(labelImage(node, image, "pinned"));
  }
  return {};
}

Result<> pinNewImages(const System& node) {
  const auto stored = node.files.modified(kBlobs);
  return stored > node.kernel.now() - std::chrono::minutes(1) ? pinImages(node) : Result<>();
}

Result<> unpinImages(const System& node) {
  const std::vector<StoredImage> images = TRY(storedImages(node));
  for (const StoredImage& image : images) {
    if (image.isPinnedByUs) TRY(labelImage(node, image, ""));
  }
  return {};
}

}  // namespace nodefit::agent
