// Checks logins for every protocol. Any thread may call it. Hashing runs on an executor of its own, and results are
// remembered, so that only the first login with a password is slow.
#pragma once

#include <memory>
#include <string>

#include "base/executor.hpp"
#include "base/network.hpp"
#include "base/result.hpp"
#include "server/access/password.hpp"
#include "server/access/principal.hpp"

namespace warren::server {

class Metadata;

struct Credentials {
  std::string user;
  std::string password;
  ClientInfo client;  // The protocol fills this in. It passes to the Principal.
};

class Authenticator {
 public:
  // Stop `hashing` before destroying the authenticator. The settings are for new passwords.
  Authenticator(const Metadata& metadata, Executor& hashing, HashSettings settings, RandomBytes random);
  ~Authenticator();

  // Completes on `home`. Fails with AccessRefused, in words that are safe to show to the client, and logs the cause.
  // An address that keeps guessing is slowed down; other addresses are not. The user may have been deleted by the
  // time this completes.
  void login(Credentials credentials, const StreamInfo& from, Executor& home, Completion<Principal> done);

  // Hashes a new password as the settings say. Completes on `home`.
  void hash(std::string password, Executor& home, std::function<void(Password)> done);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace warren::server
