// Puts a finished TLS handshake into words.
#pragma once

#include "base/tls_session.hpp"

struct ssl_st;

namespace warren {

TlsSession describe_tls(const ssl_st* session);

}  // namespace warren
