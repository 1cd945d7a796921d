// The periods in which certificates are valid. OpenSSL checks those of the other end only.
#pragma once

#include <optional>
#include <string>

#include "base/io/tls.hpp"

namespace warren {

// Fails if what the context has loaded from these files is not valid now. Otherwise gives TlsContext::expiry().
Result<std::optional<WallTime>> check_certificate_dates(ssl_ctx_st* context, const TlsSettings& settings);

// Such as "2030-01-31 12:00:00 UTC".
std::string certificate_date_text(WallTime time);

}  // namespace warren
