#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <memory>

#include "nodefit/document/text.h"

// What needs OpenSSL is here, so that the agent can do without it.
namespace nodefit {
namespace {

const unsigned char* bytesOf(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* writableBytesOf(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string encodeBase64(std::string_view bytes) {
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  text.resize(EVP_EncodeBlock(writableBytesOf(text), bytesOf(bytes), static_cast<int>(bytes.size())));
  return text;
}

Result<std::string> decodeBase64(std::string_view text) {
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> context(EVP_ENCODE_CTX_new(),
                                                                                EVP_ENCODE_CTX_free);
  std::string bytes(text.size() + 3, '\0');
  int body = 0;
  int tail = 0;
  EVP_DecodeInit(context.get());
  if (EVP_DecodeUpdate(context.get(), writableBytesOf(bytes), &body, bytesOf(text), static_cast<int>(text.size())) <
          0 ||
      EVP_DecodeFinal(context.get(), writableBytesOf(bytes) + body, &tail) < 0) {
    return fail(ErrorKind::Invalid, "not base64");
  }
  bytes.resize(body + tail);
  return bytes;
}

std::string sha256Hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(bytesOf(bytes), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace nodefit
