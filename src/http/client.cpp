#include "nodefit/http/client.h"

#include <curl/curl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <mutex>

#include "nodefit/telemetry/log.h"
#include "nodefit/time/backoff.h"
#include "transfer.h"

namespace nodefit::http {

template <auto kRelease>
struct Release {
  void operator()(auto* handle) const { kRelease(handle); }
};
using List = std::unique_ptr<curl_slist, Release<curl_slist_free_all>>;
using CurlText = std::unique_ptr<char, Release<curl_free>>;

namespace {

void append(List& list, const std::string& entry) { list.reset(curl_slist_append(list.release(), entry.c_str())); }

std::string urlPart(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, 0);
  const CurlText owned(text);
  return owned ? owned.get() : "";
}

bool isLoopback(const std::string& address) {
  const std::unique_ptr<CURLU, Release<curl_url_cleanup>> url(curl_url());
  curl_url_set(url.get(), CURLUPART_URL, address.c_str(), 0);
  const std::string host = urlPart(url.get(), CURLUPART_HOST);
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

/// One static program serves every distribution, and each keeps its certificate authorities in a place of its own.
const char* systemAuthorities() {
  const char* chosen = std::getenv("SSL_CERT_FILE");  // NOLINT(concurrency-mt-unsafe): nothing sets a variable.
  if (chosen != nullptr && *chosen != '\0') return chosen;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt",                 // Debian, Arch, Alpine, NixOS
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora, Red Hat
                           "/etc/ssl/ca-bundle.pem",                             // SUSE
                           "/etc/ssl/cert.pem"}) {                               // macOS
    if (access(path, R_OK) == 0) return path;
  }
  return nullptr;
}

template <auto kMember>
std::size_t deliver(char* data, std::size_t /*one*/, std::size_t size, void* transfer) {
  return (static_cast<Transfer*>(transfer)->*kMember)({data, size}) ? size : 0;
}

}  // namespace

/// One connection, used by one thread at a time. It has a multi handle so that a stop can wake it at once.
class Client::Session {
 public:
  explicit Session(const Endpoint& endpoint) : url_(endpoint.url) {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_USERAGENT, "nodefit");
    set(CURLOPT_CONNECTTIMEOUT, 5L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_TCP_KEEPIDLE, 15L);
    set(CURLOPT_TCP_KEEPINTVL, 5L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_ERRORBUFFER, detail_.data());
    set(CURLOPT_HEADERFUNCTION, &deliver<&Transfer::onHeader>);
    set(CURLOPT_WRITEFUNCTION, &deliver<&Transfer::onBody>);
    if (!endpoint.unixSocket.empty()) set(CURLOPT_UNIX_SOCKET_PATH, endpoint.unixSocket.c_str());
    // As kubectl and docker do, keep the environment's proxy away from this machine's own ports.
    const bool local = !endpoint.unixSocket.empty() || isLoopback(endpoint.url);
    if (local || !endpoint.proxy.empty()) set(CURLOPT_PROXY, endpoint.proxy.c_str());
    configureTls(endpoint.tls);
  }

  Result<Response> run(const Request& request, const StreamSink* sink, const std::stop_token& closed) {
    List headers;
    append(headers, "Expect:");
    for (const std::string& header : request.headers) {
      if (header.find_first_of("\r\n") != std::string::npos) {
        return fail(ErrorKind::Invalid, "the {} header holds a line break", header.substr(0, header.find(':')));
      }
      append(headers, header);
    }
    Transfer transfer(easy_.get(), sink);
    set(CURLOPT_URL, (url_ + request.target).c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_HEADERDATA, &transfer);
    set(CURLOPT_WRITEDATA, &transfer);
    set(CURLOPT_NOBODY, 0L);
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.data());
    if (request.method == "GET") set(CURLOPT_HTTPGET, 1L);
    if (request.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    detail_.front() = '\0';

    curl_multi_add_handle(multi_.get(), easy_.get());
    const Result<> outcome = drive(request, transfer, closed);
    curl_multi_remove_handle(multi_.get(), easy_.get());
    if (transfer.failure) return std::unexpected(*transfer.failure);
    TRY(outcome);
    return std::move(transfer.response);
  }

 private:
  void set(CURLoption option, auto value) { curl_easy_setopt(easy_.get(), option, value); }

  void setPem(CURLoption option, std::string pem) {
    curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) set(option, &blob);
  }

  void configureTls(const Tls& tls) {
    setPem(CURLOPT_CAINFO_BLOB, tls.authority);
    setPem(CURLOPT_SSLCERT_BLOB, tls.certificate);
    setPem(CURLOPT_SSLKEY_BLOB, tls.key);
    if (!tls.authority.empty() || tls.insecure) {
      set(CURLOPT_CAINFO, nullptr);
      set(CURLOPT_CAPATH, nullptr);
    } else if (const char* bundle = systemAuthorities()) {
      set(CURLOPT_CAINFO, bundle);
    }
    set(CURLOPT_SSL_VERIFYPEER, tls.insecure ? 0L : 1L);
    set(CURLOPT_SSL_VERIFYHOST, tls.insecure ? 0L : 2L);
    if (tls.serverName.empty()) return;
    // libcurl verifies the URL's host, so that becomes the wanted name, and the connection is sent to the real one.
    const std::unique_ptr<CURLU, Release<curl_url_cleanup>> url(curl_url());
    curl_url_set(url.get(), CURLUPART_URL, url_.c_str(), 0);
    append(connectTo_, fmt::format("::{}:", urlPart(url.get(), CURLUPART_HOST)));
    set(CURLOPT_CONNECT_TO, connectTo_.get());
    curl_url_set(url.get(), CURLUPART_HOST, tls.serverName.c_str(), 0);
    url_ = urlPart(url.get(), CURLUPART_URL);
    if (url_.ends_with('/')) url_.pop_back();
  }

  Result<> drive(const Request& request, const Transfer& transfer, const std::stop_token& closed) {
    constexpr Duration kLongestWaitForStream = std::chrono::seconds(10);
    const auto wake = [this] { curl_multi_wakeup(multi_.get()); };
    const std::stop_callback onStop(request.stop, wake);
    const std::stop_callback onClose(closed, wake);
    const auto started = Clock::now();
    while (!request.stop.stop_requested() && !closed.stop_requested()) {
      int count = 0;
      curl_multi_perform(multi_.get(), &count);
      if (const CURLMsg* done = curl_multi_info_read(multi_.get(), &count)) {
        if (done->data.result == CURLE_OK) return {};
        return fail(ErrorKind::Unavailable, "{}", describe(done->data.result));
      }
      const Duration patience = transfer.wantsStream() && !transfer.streaming
                                    ? std::min(request.timeout, kLongestWaitForStream)
                                    : request.timeout;
      const auto deadline = (transfer.streaming ? transfer.lastHeard : started) + patience;
      const Duration left = std::chrono::ceil<Duration>(deadline - Clock::now());
      if (left.count() <= 0) return fail(ErrorKind::Unavailable, "no answer in {} s", patience.count() / 1000);
      curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(left.count()), nullptr);
    }
    return fail(ErrorKind::Cancelled, "cancelled");
  }

  /// Details that hold timings are left out, so that a lasting fault keeps one message.
  [[nodiscard]] std::string describe(CURLcode code) const {
    const std::string_view detail = detail_.data();
    return detail.empty() || detail.contains(" after ") ? curl_easy_strerror(code) : std::string(detail);
  }

  std::string url_;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  List connectTo_;
  std::unique_ptr<CURLM, Release<curl_multi_cleanup>> multi_{curl_multi_init()};
  std::unique_ptr<CURL, Release<curl_easy_cleanup>> easy_{curl_easy_init()};
};

/// The idle connections to one endpoint. It lasts as long as a client of that endpoint does.
class Client::Pool {
 public:
  explicit Pool(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  static std::shared_ptr<Pool> of(const Endpoint& endpoint) {
    static std::mutex mutex;
    static std::vector<std::weak_ptr<Pool>> pools;
    const std::scoped_lock lock(mutex);
    std::erase_if(pools, [](const auto& pool) { return pool.expired(); });
    for (const auto& known : pools) {
      if (auto pool = known.lock(); pool && pool->endpoint_ == endpoint) return pool;
    }
    auto pool = std::make_shared<Pool>(endpoint);
    pools.push_back(pool);
    return pool;
  }

  std::unique_ptr<Session> take() {
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      std::unique_ptr<Session> session = std::move(idle_.back());
      idle_.pop_back();
      return session;
    }
    return std::make_unique<Session>(endpoint_);
  }

  void giveBack(std::unique_ptr<Session> session) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(session));
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    idle_.clear();
  }

 private:
  const Endpoint endpoint_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Session>> idle_;
};

std::string Response::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Client::Client(Endpoint endpoint) : endpoint_(std::move(endpoint)), pool_(Pool::of(endpoint_)) {
  static std::once_flag once;
  std::call_once(once, curl_global_init, CURL_GLOBAL_DEFAULT);
}

Client::~Client() = default;

Result<Response> Client::send(const Request& request) {
  const Time started = Clock::now();
  Result<Response> response = exchange(request, nullptr);
  const auto took = std::chrono::duration_cast<Duration>(Clock::now() - started);
  log::debug("request", {{"method", request.method},
                         {"target", request.target},
                         {"status", response ? std::to_string(response->status) : "none"},
                         {"ms", std::to_string(took.count())}});
  return response;
}

Result<Response> Client::stream(const Request& request, const StreamSink& sink) { return exchange(request, &sink); }

Result<Response> Client::exchange(const Request& request, const StreamSink* sink) {
  std::unique_ptr<Session> session = pool_->take();
  Result<Response> response = session->run(request, sink, closed_.get_token());
  // When one connection has died unannounced, so have the others.
  if (failedWith(response, ErrorKind::Unavailable)) pool_->clear();
  if (response) pool_->giveBack(std::move(session));
  return response;
}

std::string escape(std::string_view text) {
  if (text.empty()) return "";
  return CurlText(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size()))).get();
}

}  // namespace nodefit::http
