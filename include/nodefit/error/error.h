#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace nodefit {

/// What went wrong, in the terms that decide what to do next.
enum class ErrorKind : std::uint8_t {
  Unavailable,  ///< No usable answer came. The request may still have taken effect.
  Stuck,        ///< The engine answers, but a command cannot start or finish in its container.
  Failed,       ///< The server tried and reported a failure.
  Conflict,     ///< The request rested on a stale view.
  Expired,      ///< A resource version or continue token is too old.
  NotFound,
  Denied,
  Invalid,
  Cancelled,
};

struct Error {
  ErrorKind kind;
  std::string message;

  /// Whether the same request can succeed later with nobody's help.
  [[nodiscard]] bool retryable() const { return kind <= ErrorKind::Expired; }
};

template <class T = void>
using Result = std::expected<T, Error>;

template <class... Args>
std::unexpected<Error> fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Error{kind, fmt::format(format, std::forward<Args>(args)...)});
}

/// The kind of error that an HTTP status of 300 or more stands for.
ErrorKind kindOfHttpStatus(long status);

/// Puts "context: " before the message of a failed result.
template <class T>
Result<T> within(std::string_view context, Result<T> result) {
  if (!result) result.error().message.insert(0, std::string(context) + ": ");
  return result;
}

template <class T>
bool failedWith(const Result<T>& result, ErrorKind kind) {
  return !result && result.error().kind == kind;
}

}  // namespace nodefit

/// Yields the value of a std::expected, or returns its error from the enclosing function.
#define TRY(...) NODEFIT_TRY_AS(NODEFIT_NUMBERED(tried, __COUNTER__), __VA_ARGS__)

#define NODEFIT_PASTE(name, number) name##number
#define NODEFIT_NUMBERED(name, number) NODEFIT_PASTE(name, number)
#define NODEFIT_TRY_AS(result, ...)                                 \
  __extension__({                                                   \
    auto result = (__VA_ARGS__);                                    \
    if (!result) return std::unexpected(std::move(result).error()); \
    *std::move(result);                                             \
  })
