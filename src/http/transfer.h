#pragma once

#include <curl/curl.h>

#include <cstddef>
#include <optional>
#include <string_view>

#include "nodefit/http/client.h"
#include "nodefit/time/backoff.h"

namespace nodefit::http {

/// Assembles one reply from the fragments that libcurl delivers.
class Transfer {
 public:
  Transfer(CURL* easy, const StreamSink* sink) : easy_(easy), sink_(sink) {}

  /// Both return false once the transfer must end; `failure` then says why.
  bool onHeader(std::string_view line);
  bool onBody(std::string_view fragment);
  [[nodiscard]] bool wantsStream() const { return sink_ != nullptr; }

  Response response;
  std::optional<Error> failure;
  Clock::time_point lastHeard = Clock::now();
  bool streaming = false;

 private:
  bool accept(Result<> result);

  CURL* easy_;
  const StreamSink* sink_;
};

}  // namespace nodefit::http
