// Checks logins for every protocol. It hands each to the verifier for its kind, which says who the client is. Any
// thread may call it.
#pragma once

#include <functional>
#include <string>

#include "server/access/password_verifier.hpp"

namespace warren::server {

class Authenticator {
 public:
  // Stop `hashing` before destroying the authenticator. The settings are for new passwords.
  Authenticator(const Metadata& metadata, Executor& hashing, HashSettings settings, RandomBytes random);

  // Completes on `home`. Fails with AccessRefused, in words that are safe to show to the client. The user may have been
  // deleted by the time this completes.
  void login(Credentials credentials, const StreamInfo& from, Executor& home, Completion<Principal> done);

  // Hashes a new password as the settings say. Completes on `home`.
  void hash(std::string password, Executor& home, std::function<void(Password)> done);

 private:
  PasswordVerifier passwords_;
};

}  // namespace warren::server
