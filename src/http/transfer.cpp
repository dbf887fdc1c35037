#include "transfer.h"

#include "nodefit/document/text.h"

namespace nodefit::http {

bool Transfer::onHeader(std::string_view line) {
  const bool isLast = line == "\r\n" || line == "\n";
  if (!isLast) return true;
  curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &response.status);
  for (curl_header* header = nullptr; (header = curl_easy_nextheader(easy_, CURLH_HEADER, -1, header)) != nullptr;) {
    response.headers[lowerCase(header->name)] = header->value;
  }
  if (sink_ == nullptr || !response.ok() || streaming) return true;
  streaming = true;
  return !sink_->onOpen || accept(sink_->onOpen());
}

bool Transfer::onBody(std::string_view fragment) {
  if (streaming && sink_->onBytes) return accept(sink_->onBytes(fragment));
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
