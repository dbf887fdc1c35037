#include "field_reader.h"

namespace nodefit::api {

void checkEnvelope(const Field& root, std::string_view kind, bool (*isName)(std::string_view),
                   std::string_view nameRule) {
  constexpr std::string_view kAnnotationKeyRule =
      "an annotation key; use letters, digits, '-', '_' and '.', such as example.com/note";
  std::ignore = root["apiVersion"].required(fmt::format("write {}", kApiVersion)).choice({kApiVersion});
  std::ignore = root["kind"].required(fmt::format("write {}", kind)).choice({kind});
  const Field meta = root["metadata"].required("give it a name");
  if (!meta.isObjectOf({"name", "labels", "annotations", "namespace", "finalizers", "ownerReferences", "uid",
                        "resourceVersion", "generation", "generateName", "creationTimestamp", "deletionTimestamp",
                        "deletionGracePeriodSeconds", "managedFields", "selfLink"})) {
    return;
  }
  std::ignore = meta["name"].required("give it a name").text(isName, nameRule);
  for (const auto& [key, value] : meta["labels"].members(SIZE_MAX)) {
    if (!isQualifiedName(key)) value.reject(fmt::format("{} is not {}", quote(key), kLabelKeyRule));
    std::ignore = value.text(isLabelValue, kLabelValueRule);
  }
  for (const auto& [key, value] : meta["annotations"].members(SIZE_MAX)) {
    if (!isQualifiedName(lowerCase(key))) value.reject(fmt::format("{} is not {}", quote(key), kAnnotationKeyRule));
    std::ignore = value.text();
  }
}

Condition describeProblems(const std::vector<Problem>& problems) {
  constexpr std::size_t kMostShown = 5;
  std::vector<std::string> parts;
  for (const Problem& problem : problems) {
    if (parts.size() < kMostShown) parts.push_back(problem.field + ": " + problem.message);
  }
  return {Reason::InvalidSpec, join(parts, ". ")};
}

}  // namespace nodefit::api
