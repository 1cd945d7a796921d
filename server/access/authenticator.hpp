// Checks logins for AMQP and HTTP. Any thread may call it. Hashing runs on an executor of its own, and verdicts are
// remembered, so that only the first login with a password is slow.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/executor.hpp"
#include "base/network.hpp"
#include "base/result.hpp"
#include "server/access/password.hpp"

namespace warren::server {

class Metadata;

struct AccessSettings {
  HashSettings hashing;                                 // For new passwords.
  std::vector<std::string> loopback_users = {"guest"};  // These may log in from this machine only.
};

struct Credentials {
  std::string user;
  std::string password;
};

class Authenticator {
 public:
  // Stop `hashing` before destroying the authenticator.
  Authenticator(const Metadata& metadata, Executor& hashing, AccessSettings settings, RandomBytes random);
  ~Authenticator();

  // Completes on `home`. Fails with AccessRefused, in words that are safe to show to the client, and logs the cause.
  // An address that keeps guessing is slowed down; other addresses are not. The user may have been deleted by the
  // time this completes.
  void login(Credentials credentials, const StreamInfo& from, Executor& home, Completion<> done);

  // Whether the user may come from there at all.
  Result<> check_origin(const std::string& user, const StreamInfo& from) const;

  // Hashes a new password as the settings say. Completes on `home`.
  void hash(std::string password, Executor& home, std::function<void(PasswordHash)> done);

  // For the node's own questions, so neither throttled nor logged. Completes on `home`.
  void has_password(Credentials credentials, Executor& home, std::function<void(bool)> done);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace warren::server
