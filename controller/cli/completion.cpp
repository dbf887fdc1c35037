#include "cli/completion.h"

#include "nodefit/document/text.h"

namespace nodefit {
namespace {

std::string fishScript(const std::vector<CommandWords>& commands) {
  std::string script;
  for (const auto& [name, flags, takes] : commands) {
    const std::string within = fmt::format("complete -c nodefit -n '__fish_seen_subcommand_from {}'", name);
    script += fmt::format("complete -c nodefit -f -n __fish_use_subcommand -a {}\n", name);
    for (const std::string& flag : flags) script += fmt::format("{} -l {}\n", within, flag.substr(2));
    if (!takes.empty()) script += fmt::format("{} -f -a '(nodefit names {} 2>/dev/null)'\n", within, takes);
  }
  return script;
}

}  // namespace

std::string completionScript(const std::vector<CommandWords>& commands, const std::string& shell) {
  if (shell == "fish") return fishScript(commands);
  std::vector<std::string> names;
  std::string cases;
  for (const auto& [name, flags, takes] : commands) {
    names.push_back(name);
    cases += fmt::format("    {}) words='{}' takes='{}' ;;\n", name, join(flags, " "), takes);
  }
  return fmt::format(R"script({}_nodefit() {{
  local words='' takes='' typed=${{COMP_WORDS[COMP_CWORD]}}
  case ${{COMP_WORDS[1]}} in
{}  esac
  if [[ $COMP_CWORD == 1 ]]; then
    words='{} --help --version'
  elif [[ $typed != -* ]]; then
    words=''
    [[ -z $takes || ${{COMP_WORDS[COMP_CWORD - 1]}} == -* ]] ||
      words=$("${{COMP_WORDS[0]}}" names "$takes" 2>/dev/null | tr -cd 'a-z0-9.\n-')
  fi
  COMPREPLY=($(compgen -W "$words" -- "$typed"))
}}
complete -o default -F _nodefit nodefit
)script",
                     shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "", cases, join(names, " "));
}

}  // namespace nodefit
