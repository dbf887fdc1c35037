#include <algorithm>
#include <span>

#include "cli/completion.h"
#include "cli/parser.h"

namespace nodefit {
namespace {

constexpr int kBadUsage = 2;

std::vector<CommandWords> wordsOf(const CLI::App& app) {
  const StringMap takes{{"set", "nodes"},    {"stop", "nodes"},    {"start", "nodes"},     {"scale", "pools"},
                        {"status", "nodes"}, {"restore", "nodes"}, {"delete", "profiles"}, {"undo", "profiles"}};
  std::vector<CommandWords> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    const std::string& name = command->get_name();
    if (command->get_group().empty()) continue;
    CommandWords& words =
        commands.emplace_back(name, std::vector<std::string>(), takes.contains(name) ? takes.at(name) : "");
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& flag : option->get_lnames()) words.flags.push_back("--" + flag);
    }
  }
  return commands;
}

/// The arguments in the reverse order that CLI11 takes, with kubectl's `-o=json` split in two.
std::vector<std::string> wordsToParse(int argc, char** argv) {
  std::vector<std::string> words;
  for (const std::string_view word : std::span(argv, argc).subspan(1)) {
    const bool isShortWithValue = word.size() > 3 && word[0] == '-' && word[1] != '-' && word[2] == '=';
    if (isShortWithValue) words.emplace_back(word.substr(0, 2));
    words.emplace_back(isShortWithValue ? word.substr(3) : word);
  }
  std::ranges::reverse(words);
  return words;
}

}  // namespace

CommandLine::CommandLine() {
  app_.set_version_flag("--version", "nodefit " NODEFIT_VERSION);
  app_.footer("Example:\n  nodefit set --cpus 2 --memory 4g");
  app_.require_subcommand(0, 1);
  app_.get_formatter()->column_width(34);
  addSet();
  addScale();
  addMirror();
  addOutageCommands();
  addProfileCommands();
  addRemovingCommands();
  addNodeCommands();
  addRun();
  CLI::App* completion = app_.add_subcommand("completion", "Print a shell's completion script");
  completion->add_option("shell", shell_)->required()->check(CLI::IsMember({"bash", "zsh", "fish"}));
  completion->footer("Example:\n  source <(nodefit completion bash)");
}

std::expected<Invocation, int> CommandLine::parse(int argc, char** argv) {
  try {
    app_.parse(wordsToParse(argc, argv));
  } catch (const CLI::ParseError& error) {
    return std::unexpected(app_.exit(error) == 0 ? 0 : kBadUsage);
  }
  if (!shell_.empty()) {
    std::cout << completionScript(wordsOf(app_), shell_);
    return std::unexpected(0);
  }
  if (invocation_.command == nullptr) {
    std::cerr << app_.help();
    return std::unexpected(kBadUsage);
  }
  constexpr std::array kLevels{"debug", "info", "warn", "error"};
  if (logLevel_.empty() && invocation_.command == commands::run) logLevel_ = "info";
  invocation_.logLevel = static_cast<log::Level>(std::ranges::find(kLevels, logLevel_) - kLevels.begin());
  invocation_.needsCluster = invocation_.command != commands::restore && invocation_.command != commands::validate &&
                             invocation_.command != commands::names;
  const CLI::App* chosen = app_.get_subcommands().front();
  const bool changesNodes =
      chosen->get_option_no_throw("--timeout") != nullptr || invocation_.command == commands::restore;
  if (changesNodes && !options_.dryRun) invocation_.ifInterrupted += "; run the command again to finish";
  invocation_.logFormat = logFormat_ == "json" ? log::Format::Json : log::Format::Text;
  return invocation_;
}

std::expected<Invocation, int> parseCommandLine(int argc, char** argv) { return CommandLine().parse(argc, argv); }

}  // namespace nodefit
