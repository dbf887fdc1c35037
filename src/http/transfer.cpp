#include "transfer.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace nodefit::http {

bool Transfer::onHeader(std::string_view line) {
  line = line.substr(0, line.find_last_not_of("\r\n") + 1);
  if (line.starts_with("HTTP/")) {
    response = {};
    const std::string_view code = line.substr(line.find(' ') + 1);
    std::from_chars(code.data(), code.data() + code.size(), response.status);
  } else if (const auto colon = line.find(':'); colon != std::string_view::npos) {
    std::string name(line.substr(0, colon));
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    response.headers[name] = line.substr(std::min(line.find_first_not_of(' ', colon + 1), line.size()));
  } else if (line.empty() && sink_ != nullptr && response.ok() && !streaming) {
    streaming = true;
    return !sink_->onOpen || accept(sink_->onOpen());
  }
  return true;
}

bool Transfer::onBody(std::string_view fragment) {
  std::string& pending = response.body;
  while (streaming && fragment.contains('\n')) {
    const auto end = fragment.find('\n');
    pending += fragment.substr(0, end);
    fragment.remove_prefix(end + 1);
    if (!pending.empty() && !accept(sink_->onLine(pending))) return false;
    pending.clear();
  }
  if (pending.size() + fragment.size() > kMaxReplyBytes) {
    return accept(fail(ErrorKind::Unavailable, "the reply is larger than {} MiB", kMaxReplyBytes >> 20));
  }
  pending += fragment;
  return accept({});
}

bool Transfer::accept(Result<> result) {
  lastHeard = Clock::now();
  if (!result) failure = std::move(result).error();
  return !failure;
}

}  // namespace nodefit::http
