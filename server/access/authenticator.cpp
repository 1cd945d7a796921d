#include "server/access/authenticator.hpp"

#include <utility>

namespace warren::server {

Authenticator::Authenticator(const Metadata& metadata, Executor& hashing, HashSettings settings, RandomBytes random)
    : passwords_(metadata, hashing, settings, std::move(random)) {}

void Authenticator::login(Credentials credentials, const StreamInfo& from, Executor& home, Completion<Principal> done) {
  if (!credentials.is_bearer_token) return passwords_.verify(std::move(credentials), from, home, std::move(done));
  home.post([done = std::move(done)] {
    done(Error{ErrorCode::AccessRefused,
               "Bearer tokens are not accepted. Log in with HTTP Basic authentication or at /api/login."});
  });
}

void Authenticator::hash(std::string password, Executor& home, std::function<void(Password)> done) {
  passwords_.hash(std::move(password), home, std::move(done));
}

}  // namespace warren::server
