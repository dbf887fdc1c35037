#include "wrapping.h"

#include "paths.h"

namespace nodefit::agent {
namespace {

std::string unwrappedDirectoryOf(std::string_view program) {
  return fmt::format("{}/unwrapped/{}", path::kRun, nameOf(program));
}

std::string unwrappedPathOf(std::string_view program) {
  return fmt::format("{}/{}", unwrappedDirectoryOf(program), nameOf(program));
}

}  // namespace

bool isWrapped(const Root& files, const std::string& program) {
  return files.isSameFile(program, path::kAgent) && files.exists(unwrappedPathOf(program));
}

Result<> wrap(const System& node, const std::string& program) {
  if (isWrapped(node.files, program)) return {};
  // The agent knows what it stands in front of by the name of the file.
  const std::string file = node.files.resolve(program);
  if (nameOf(file) != nameOf(program)) return fail(ErrorKind::Failed, "{} is a link to {}", program, file);
  TRY(unwrap(node, program));
  TRY(node.files.makeDirectory(unwrappedDirectoryOf(program)));
  TRY(node.kernel.bindDirectory(std::string(directoryOf(file)), unwrappedDirectoryOf(program)));
  return node.kernel.bind(path::kAgent, file);
}

Result<> unwrap(const System& node, const std::string& program) {
  const std::string real = unwrappedPathOf(program);
  const bool hasDirectory = node.files.exists(real);
  // An agent that has since been replaced is known by differing from the real file. A user's own mount does not.
  const bool isOurs =
      hasDirectory ? !node.files.isSameFile(program, real) : node.files.isSameFile(program, path::kAgent);
  if (isOurs) TRY(node.kernel.unmount(node.files.resolve(program)));
  return hasDirectory ? node.kernel.unmount(unwrappedDirectoryOf(program)) : Result<>();
}

Program realProgram(const std::string& program, const Words& arguments) {
  return {.paths = {unwrappedPathOf(program), program}, .arguments = arguments};
}

}  // namespace nodefit::agent
