#include "images.h"

#include "nodefit/api/images.h"

namespace nodefit::agent {
namespace {

constexpr const char* kBlobs = "/var/lib/containerd/io.containerd.content.v1.content/blobs/sha256";
constexpr const char* kPinLabel = "io.cri-containerd.pinned";
constexpr const char* kOwnPinLabel = "nodefit.dev/pinned";

using api::StoredImage;

Result<std::string> ctr(const System& node, Words arguments) {
  // A containerd that is down is not waited for.
  arguments.insert(arguments.begin(), {"ctr", "--namespace=k8s.io", "--connect-timeout=2s"});
  return node.kernel.run(arguments);
}

Result<std::vector<StoredImage>> storedImages(const System& node) {
  return api::parseImageList(TRY(ctr(node, {"images", "list"})));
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
  const api::PulledImages pulled(TRY(ctr(node, {"content", "list"})));
  for (const StoredImage& image : images) {
    const bool canBePulled = pulled.contains(image) && !cameWithNode(node.files, image);
    const bool isPinned = image.labels.contains(fmt::format("{}=pinned", kPinLabel));
    if (!isPinned && !canBePulled) TRY(labelImage(node, image, "pinned"));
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
    if (image.labels.contains(kOwnPinLabel)) TRY(labelImage(node, image, ""));
  }
  return {};
}

}  // namespace nodefit::agent
