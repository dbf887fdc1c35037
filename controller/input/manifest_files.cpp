#include "input/manifest_files.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "nodefit/document/file.h"
#include "nodefit/document/yaml.h"

namespace nodefit::commands {
namespace {

struct Kustomization {
  std::string file;
  std::set<std::filesystem::path> resources;
};

/// The nearest one, in the file's directory or in one above it up to `top`.
std::optional<Kustomization> kustomizationOver(const std::filesystem::path& file, const std::filesystem::path& top) {
  for (auto directory = file.parent_path(); !directory.empty(); directory = directory.parent_path()) {
    for (const char* name : {"kustomization.yaml", "kustomization.yml"}) {
      const Result<std::string> text = readFile(directory / name);
      if (!text) continue;
      Kustomization found{directory / name};
      for (const YamlDocument& document : parseYaml(*text, name).value_or(std::vector<YamlDocument>())) {
        for (const std::string& resource : document.root["resources"].textList()) {
          found.resources.insert(std::filesystem::weakly_canonical(directory / resource));
        }
      }
      return found;
    }
    if (std::filesystem::equivalent(directory, top)) break;
  }
  return std::nullopt;
}

/// Where an object stands in its file.
struct Origin {
  const YamlDocument& document;
  std::string source;
  std::string prefix;  ///< Of its fields' paths, for an item of a list.

  [[nodiscard]] int lineOf(const std::string& field) const { return document.lineOf(prefix + field); }
  [[nodiscard]] std::string placeOf(const std::string& field) const {
    return fmt::format("{}:{}", source, lineOf(field));
  }
};

class ManifestReader {
 public:
  explicit ManifestReader(ReadOptions options) : options_(options) {}

  void readPath(const std::string& path) {
    std::error_code error;
    if (!std::filesystem::is_directory(path, error)) {
      readOneFile(path);
      return;
    }
    std::vector<std::string> files;
    std::filesystem::recursive_directory_iterator entry(path, error);
    for (; !error && entry != std::filesystem::end(entry); entry.increment(error)) {
      if (!options_.recursive) entry.disable_recursion_pending();
      const auto extension = entry->path().extension();
      if (extension == ".yaml" || extension == ".yml" || extension == ".json") files.push_back(entry->path());
    }
    if (error) mistakes_.push_back(fmt::format("cannot read {}: {}", path, error.message()));
    std::ranges::sort(files);
    for (const std::string& file : files) {
      const std::optional<Kustomization> owner = kustomizationOver(file, path);
      const bool isKustomization = owner && owner->file == file;
      const bool isPatch =
          owner && options_.asKubectl && !owner->resources.contains(std::filesystem::weakly_canonical(file));
      // Two overlays may each define a profile of one name.
      scope_ = owner && options_.asKubectl ? owner->file : "";
      if (!isKustomization && !isPatch) readOneFile(file);
    }
    scope_.clear();
  }

  Result<plan::Manifests> finish() && {
    constexpr std::size_t kMostShown = 100;
    const std::size_t count = mistakes_.size();
    mistakes_.resize(std::min(count, kMostShown));
    if (count > 0) return fail(ErrorKind::Invalid, "found {}:\n{}", counted(count, "mistake"), join(mistakes_, "\n"));
    if (manifests_.profiles.empty() && manifests_.pools.empty()) {
      return fail(ErrorKind::Invalid, "found no {} or {} in the given files", api::kProfileKind, api::kPoolKind);
    }
    return std::move(manifests_);
  }

 private:
  void readOneFile(const std::string& path) {
    const std::string source = path == "-" ? "<stdin>" : path;
    const Result<std::string> text = readFile(path == "-" ? "/dev/stdin" : path);
    const auto documents = text ? parseYaml(*text, source) : std::unexpected(text.error());
    if (!documents) {
      mistakes_.push_back(documents.error().message);
      return;
    }
    for (const YamlDocument& document : *documents) {
      const bool isList = document.root["kind"].text().ends_with("List");
      if (!isList) readObject(document.root, document, source, "");
      const std::vector<Value> items = isList ? document.root["items"].items() : std::vector<Value>();
      for (std::size_t i = 0; i < items.size(); ++i) {
        readObject(items[i], document, source, fmt::format("items[{}].", i));
      }
    }
  }

  void readObject(const Value& object, const YamlDocument& document, const std::string& source,
                  const std::string& prefix) {
    const Origin origin{document, source, prefix};
    const std::string kind = object["kind"].text();
    if (!kind.empty() && !kind.starts_with("NodeRes") && object["apiVersion"] &&
        !object["apiVersion"].text().starts_with("nodefit")) {
      fmt::print(stderr, "{}: passed over a {}, which is neither a profile nor a pool\n", origin.placeOf("kind"),
                 quote(kind));
    } else if (lowerCase(kind).contains("machine") || lowerCase(kind).contains("pool")) {
      const api::Pool& pool = manifests_.pools.emplace_back(api::decodePool(object));
      noteProblems(pool.meta.name.empty() ? "" : plan::kPoolPrefix + pool.meta.name, pool.problems, origin);
    } else {
      const Value normal = options_.asKubectl ? object : api::normalizeProfile(object);
      const api::Profile& profile = manifests_.profiles.emplace_back(api::decodeProfile(normal));
      noteProblems(profile.meta.name, profile.problems, origin);
    }
  }

  void noteProblems(const std::string& name, std::vector<api::Problem> problems, const Origin& origin) {
    const auto [first, isNew] = places_.emplace(scope_ + name, origin.placeOf("metadata.name"));
    if (!isNew && !name.empty()) {
      problems.push_back(
          {"metadata.name", fmt::format("{} is already defined at {}; rename one", quote(name), first->second)});
    }
    std::ranges::sort(problems, {}, [&origin](const api::Problem& problem) {
      return std::pair(origin.lineOf(problem.field), problem.field);
    });
    for (const api::Problem& problem : problems) {
      mistakes_.push_back(fmt::format("{}: {}: {}", origin.placeOf(problem.field),
                                      problem.field.empty() ? "the document" : problem.field, problem.message));
    }
  }

  ReadOptions options_;
  plan::Manifests manifests_;
  std::vector<std::string> mistakes_;
  std::string scope_;
  std::map<std::string, std::string> places_;
};

}  // namespace

Result<plan::Manifests> readManifests(const std::vector<std::string>& paths, ReadOptions options) {
  ManifestReader reader(options);
  for (const std::string& path : paths) reader.readPath(path);
  return std::move(reader).finish();
}

}  // namespace nodefit::commands
