#include "nodefit/api/images.h"

#include <algorithm>

#include "commands.h"
#include "nodefit/provision/kind_worker.h"

namespace nodefit::provision {
namespace {

constexpr const char* kPartsDirectory = "/var/tmp/nodefit-images";

Result<std::string> listInNode(const runtime::EngineApi& api, const std::string& id, const std::string& what) {
  return runIn(api, id, {"ctr", "--namespace=k8s.io", what, "list"});
}

Result<std::vector<std::string>> imagesToCopy(const runtime::EngineApi& api, const std::string& modelId,
                                              const std::string& modelImages, const std::string& id) {
  std::vector<api::StoredImage> missing = api::parseImageList(modelImages);
  const std::vector<api::StoredImage> present = api::parseImageList(TRY(listImages(api, id)));
  std::erase_if(missing, [&present](const api::StoredImage& image) {
    const auto isSame = [&image](const auto& one) { return one.name == image.name && one.digest == image.digest; };
    // containerd adds a name of each of these two forms by itself.
    const bool isAlias = image.name.starts_with("sha256:") || image.name.contains('@');
    return isAlias || std::ranges::any_of(present, isSame);
  });
  std::vector<std::string> names;
  if (missing.empty()) return names;
  const api::PulledImages pulled(TRY(listInNode(api, modelId, "content")));
  for (const api::StoredImage& image : missing) {
    if (!pulled.contains(image)) names.push_back(image.name);
  }
  return names;
}

/// Docker drops what is still in a command's pipes two seconds after it exits, and sending one part can take longer.
/// So the archive is followed by more zeros than those pipes hold. A reader of tar ignores them.
std::vector<std::string> exportCommand(const std::vector<std::string>& names) {
  const char* script = R"(ctr --namespace=k8s.io images export -- - "$@" && head -c 4194304 /dev/zero)";
  std::vector<std::string> command{"sh", "-c", script, "sh"};
  command.insert(command.end(), names.begin(), names.end());
  return command;
}

/// The archive goes into the worker in parts, so that one of any size takes little memory.
Result<> sendArchive(const runtime::EngineApi& api, const std::string& modelId, const std::string& id,
                     const std::vector<std::string>& names) {
  constexpr std::size_t kPartBytes = 4 << 20;
  std::string part;
  int number = 0;
  const auto sendPart = [&] {
    return api.writeFile(id, fmt::format("{}/{:08}", kPartsDirectory, number++), std::exchange(part, ""));
  };
  TRY(api.execInto(modelId, exportCommand(names), [&](std::string_view bytes) {
    part += bytes;
    return part.size() < kPartBytes ? Result<>() : sendPart();
  }));
  return sendPart();
}

}  // namespace

Result<std::string> listImages(const runtime::EngineApi& api, const std::string& id) {
  return listInNode(api, id, "images");
}

Result<> copyImages(const runtime::Located& model, const std::string& modelImages, const std::string& id) {
  const runtime::EngineApi& api = model.engine->api();
  const std::vector<std::string> names = TRY(imagesToCopy(api, model.container->id, modelImages, id));
  if (names.empty()) return {};
  const std::string context = "cannot copy the images of " + model.container->name;
  TRY(runIn(api, id, {"rm", "-rf", kPartsDirectory}));
  TRY(within(context, sendArchive(api, model.container->id, id, names)));
  // containerd unpacks each when a pod first needs it.
  const std::string import = fmt::format(
      "cat {0}/* | ctr --namespace=k8s.io images import --local --no-unpack - && rm -r {0}", kPartsDirectory);
  TRY(within(context, runIn(api, id, {"sh", "-c", import}, std::chrono::minutes(20))));
  return {};
}

}  // namespace nodefit::provision
