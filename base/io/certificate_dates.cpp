#include "base/io/certificate_dates.hpp"

#include <fmt/chrono.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <ctime>
#include <vector>

namespace warren {
namespace {

WallTime wall_time_of(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return WallTime(std::chrono::seconds(::timegm(&parts)));
}

std::vector<const X509*> own_certificates(SSL_CTX* context) {
  const X509* const leaf = SSL_CTX_get0_certificate(context);
  if (!leaf) return {};
  std::vector certificates{leaf};
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(context, static_cast<void*>(&chain));
  for (int i = 0; i < sk_X509_num(chain); ++i) certificates.push_back(sk_X509_value(chain, i));
  return certificates;
}

// A bundle may keep authorities that have expired beside those that replace them, so the last one counts.
std::optional<WallTime> end_of_last_authority(SSL_CTX* context) {
  std::optional<WallTime> last;
  const auto* objects = X509_STORE_get0_objects(SSL_CTX_get_cert_store(context));
  for (int i = 0; i < sk_X509_OBJECT_num(objects); ++i) {
    const X509* const authority = X509_OBJECT_get0_X509(sk_X509_OBJECT_value(objects, i));
    if (authority) last = std::max(last, std::optional(wall_time_of(X509_get0_notAfter(authority))));
  }
  return last;
}

Error out_of_date(const std::string& file, std::string_view role, std::string_view problem, WallTime time) {
  return {ErrorCode::Invalid,
          fmt::format("cannot use {} as the TLS {}: it {} {}", file, role, problem, certificate_date_text(time))};
}

}  // namespace

Result<std::optional<WallTime>> check_certificate_dates(SSL_CTX* context, const TlsSettings& settings) {
  const WallTime now = std::chrono::floor<Milliseconds>(std::chrono::system_clock::now());
  std::optional<WallTime> expiry = settings.authority_file.empty() ? std::nullopt : end_of_last_authority(context);
  if (expiry && *expiry < now) {
    return out_of_date(settings.authority_file, "certificate authority", "expired on", *expiry);
  }
  for (const X509* certificate : own_certificates(context)) {
    const WallTime start = wall_time_of(X509_get0_notBefore(certificate));
    const WallTime end = wall_time_of(X509_get0_notAfter(certificate));
    if (end < now) return out_of_date(settings.certificate_file, "certificate", "expired on", end);
    if (start > now) return out_of_date(settings.certificate_file, "certificate", "is not valid until", start);
    expiry = std::min(expiry.value_or(end), end);
  }
  return expiry;
}

std::string certificate_date_text(WallTime time) {
  return fmt::format("{:%F %T} UTC", fmt::gmtime(std::time_t{time.time_since_epoch() / 1s}));
}

}  // namespace warren
