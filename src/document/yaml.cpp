#include "nodefit/document/yaml.h"

#include <nlohmann/json.hpp>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <sstream>

#include "nodefit/document/text.h"
#include "yaml_text.h"

namespace nodefit {
namespace {

/// kubectl reads YAML 1.1, in which `no` is a boolean and `010` is eight.
Json typePlainScalar(const std::string& text) {
  constexpr std::array kTrue{"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON", "y", "Y"};
  constexpr std::array kFalse{"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF", "n", "N"};
  if (std::ranges::find(kTrue, text) != kTrue.end()) return true;
  if (std::ranges::find(kFalse, text) != kFalse.end()) return false;
  if (text.empty() || text.front() == '_' ||
      text.find_first_not_of("+-._0123456789abcdefxABCDEF") != std::string::npos) {
    return text;
  }
  std::string digits = text;
  std::erase(digits, '_');
  char* end = nullptr;
  errno = 0;
  const std::int64_t whole = std::strtoll(digits.c_str(), &end, 0);
  if (*end == '\0' && errno == 0) return whole;
  const double fraction = std::strtod(digits.c_str(), &end);
  if (*end != '\0' || digits.contains('x') || !std::isfinite(fraction)) return text;
  // On its way through JSON, 2.0 becomes 2.
  if (fraction == std::trunc(fraction) && std::abs(fraction) < 9e18) return static_cast<std::int64_t>(fraction);
  return fraction;
}

void visitUnlessList(Json tree, const std::function<void(const Value&)>& visit) {
  if (tree.is_object() && !tree.contains("items")) visit(Value(std::move(tree)));
}

/// yaml-cpp would hold every token of a JSON text until its end.
void visitJsonItems(const std::string& text, const std::function<void(const Value&)>& visit) {
  bool inItems = false;
  Json root = Json::parse(text, [&](int depth, Json::parse_event_t event, Json& value) {
    if (event == Json::parse_event_t::key && depth == 1) inItems = value == "items";
    if (depth > static_cast<int>(kMaxYamlDepth)) return false;
    if (!inItems || depth != 2 || event != Json::parse_event_t::object_end) return true;
    visit(Value(std::move(value)));
    return false;
  });
  if (!root.is_array()) root = Json::array({std::move(root)});
  for (Json& item : root) visitUnlessList(std::move(item), visit);
}

/// Builds JSON from the parser's events. Unlike YAML::Load it sees each alias before expanding it.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(RepeatedKeys repeatedKeys) : repeatedKeys_(repeatedKeys) {}

  std::vector<YamlDocument> documents;
  /// If set, it gets each item of a list and each other document, and none of them is kept.
  std::function<void(const Value&)> visit;
  std::size_t valuesLeft = SIZE_MAX;  ///< For all of those together.

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a token that cannot begin a document, yaml-cpp reports an empty one and stays where it is.
    if (std::exchange(documentStart_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "something is left over after a document; put `---` between documents");
    }
    anchors_.clear();
  }
  void OnDocumentEnd() override { lines_.clear(); }
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { leaf(mark, anchor, Json(), "null"); }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool quoted = tag == "!" || tag.ends_with(":str");
    leaf(mark, anchor, quoted ? Json(text) : typePlainScalar(text), text);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::ParserException(mark, "an alias refers to a value that contains it");
    const Subtree& original = found->second;
    charge(mark, original.weight, original.height);
    attach(mark, YAML::NullAnchor, original, original.tree.is_string() ? original.tree.get<std::string>() : "");
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, Json::array());
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, Json::object());
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Weight {
    std::size_t values = 1;
    std::size_t bytes = 0;
  };
  struct Subtree {
    Json tree;
    Weight weight;
    std::size_t height = 0;
  };
  struct Frame {
    Subtree content;
    YAML::Mark mark;
    YAML::anchor_t anchor;
    std::string path;
    std::optional<std::string> key;
  };

  void charge(const YAML::Mark& mark, Weight weight, std::size_t height) {
    spent_.values += weight.values;
    spent_.bytes += weight.bytes;
    valuesLeft -= std::min(valuesLeft, weight.values);
    if (valuesLeft == 0 || spent_.values > kMaxYamlValues || spent_.bytes > kMaxYamlTextBytes) {
      throw YAML::ParserException(mark, fmt::format("more than {} values or {} MiB of text once aliases are expanded",
                                                    kMaxYamlValues, kMaxYamlTextBytes >> 20));
    }
    if (stack_.size() + height > kMaxYamlDepth) {
      throw YAML::ParserException(mark, fmt::format("nested more than {} levels deep", kMaxYamlDepth));
    }
  }

  [[nodiscard]] std::string nextPath() const {
    if (stack_.empty() || visit) return "";
    const Frame& parent = stack_.back();
    if (parent.content.tree.is_array()) return fmt::format("{}[{}]", parent.path, parent.content.tree.size());
    return fmt::format("{}{}{}", parent.path, parent.path.empty() ? "" : ".", parent.key.value_or(""));
  }

  void noteLine(const YAML::Mark& mark) {
    if (visit) return;
    std::string path = nextPath();
    charge(mark, {.values = 0, .bytes = path.size()}, 0);
    lines_.emplace(std::move(path), mark.line + 1);
  }

  void leaf(const YAML::Mark& mark, YAML::anchor_t anchor, Json tree, const std::string& text) {
    const Weight weight{.bytes = text.size()};
    charge(mark, weight, 0);
    attach(mark, anchor, {std::move(tree), weight}, text);
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor, Json empty) {
    charge(mark, {}, 1);
    noteLine(mark);
    std::string path = nextPath();
    stack_.emplace_back(Subtree{std::move(empty), {}, 1}, mark, anchor, std::move(path));
  }

  void close() {
    Frame frame = std::move(stack_.back());
    stack_.pop_back();
    if (const auto merge = frame.content.tree.find("<<"); merge != frame.content.tree.end()) {
      const Json sources = merge->is_array() ? *merge : Json::array({*merge});
      frame.content.tree.erase(merge);
      for (const Json& source : sources) {
        if (!source.is_object()) throw YAML::ParserException(frame.mark, "`<<` can merge only mappings");
        frame.content.tree.insert(source.begin(), source.end());
      }
    }
    attach(frame.mark, frame.anchor, std::move(frame.content), "");
  }

  void attach(const YAML::Mark& mark, YAML::anchor_t anchor, Subtree value, const std::string& asKey) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    const bool isItem = stack_.size() == 2 && stack_.front().key == "items" && stack_.back().content.tree.is_array();
    if (visit && (isItem || stack_.empty())) {
      visitUnlessList(std::move(value.tree), visit);
      spent_ = {};
      return;
    }
    if (stack_.empty()) {
      noteLine(mark);
      if (!value.tree.is_null()) documents.push_back({Value(std::move(value.tree)), std::move(lines_)});
      return;
    }
    Frame& parent = stack_.back();
    parent.content.weight.values += value.weight.values;
    parent.content.weight.bytes += value.weight.bytes;
    parent.content.height = std::max(parent.content.height, value.height + 1);
    if (parent.content.tree.is_array()) {
      noteLine(mark);
      parent.content.tree.push_back(std::move(value.tree));
    } else if (parent.key) {
      parent.content.tree[*parent.key] = std::move(value.tree);
      parent.key.reset();
    } else {
      if (value.tree.is_structured()) throw YAML::ParserException(mark, "a key must be plain text");
      if (parent.content.tree.contains(asKey) && repeatedKeys_ == RepeatedKeys::Refused) {
        throw YAML::ParserException(
            mark, fmt::format("the key {} appears twice; remove one, or put `---` between documents", quote(asKey)));
      }
      parent.key = asKey;
      noteLine(mark);
    }
  }

  RepeatedKeys repeatedKeys_;
  int documentStart_ = -1;
  std::vector<Frame> stack_;
  std::map<YAML::anchor_t, Subtree> anchors_;
  std::map<std::string, int> lines_;
  Weight spent_;
};

/// What pasting from a page leaves behind, and the parser's message does not name. The text is never quoted, since a
/// kubeconfig holds secrets.
std::string_view likelyCause(std::string_view text) {
  if (text.starts_with("```")) return "; remove the ``` lines around it";
  if (text.contains("\u00a0")) return "; replace its non-breaking spaces with plain ones";
  return text.contains("\n\t") ? "; indent with spaces, not tabs" : "";
}

Result<> build(const std::string& text, std::string_view source, TreeBuilder& builder) {
  std::istringstream stream(TRY(prepareForYamlCpp(text, source)));
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    return fail(ErrorKind::Invalid, "{}:{}: cannot be read as YAML: {}{}", source, error.mark.line + 1, error.msg,
                likelyCause(stream.str()));
  }
  return {};
}

void emit(YAML::Emitter& out, const Json& tree) {
  if (tree.is_structured()) {
    if (tree.empty()) out << YAML::Flow;
    out << (tree.is_object() ? YAML::BeginMap : YAML::BeginSeq);
    for (const auto& [key, member] : tree.items()) {
      if (tree.is_object()) emit(out, key);
      emit(out, member);
    }
    out << (tree.is_object() ? YAML::EndMap : YAML::EndSeq);
  } else if (tree.is_string()) {
    const auto& text = tree.get_ref<const std::string&>();
    if (!typePlainScalar(text).is_string()) out << YAML::DoubleQuoted;
    out << text;
  } else {
    out << tree.dump();
  }
}

}  // namespace

std::string toYaml(const Json& tree) {
  YAML::Emitter out;
  emit(out, tree);
  return std::string(out.c_str()) + "\n";
}

int YamlDocument::lineOf(std::string path) const {
  while (!path.empty() && !lines.contains(path)) {
    const auto cut = path.find_last_of(".[");
    path.resize(cut == std::string::npos ? 0 : cut);
  }
  const auto found = lines.find(path);
  return found == lines.end() ? 1 : found->second;
}

Result<std::vector<YamlDocument>> parseYaml(const std::string& text, std::string_view source,
                                            RepeatedKeys repeatedKeys) {
  TreeBuilder builder(repeatedKeys);
  TRY(build(text, source, builder));
  return std::move(builder.documents);
}

Result<> visitListItems(const std::string& text, std::string_view source,
                        const std::function<void(const Value&)>& visit) {
  if (Json::accept(text)) {
    visitJsonItems(text, visit);
    return {};
  }
  TreeBuilder builder(RepeatedKeys::LastWins);
  builder.visit = visit;
  builder.valuesLeft = kMaxYamlValues + text.size();
  return build(text, source, builder);
}

}  // namespace nodefit
