// What a client offers when it logs in.
#pragma once

#include <string>

#include "server/catalog/actor.hpp"

namespace warren::server {

struct Credentials {
  std::string user;
  std::string password;
  ClientInfo client;  // The protocol fills this in. It passes to the Principal.

  // `password` holds an HTTP bearer token, and there is no user. Other protocols carry a token as a plain password.
  bool is_bearer_token = false;
};

}  // namespace warren::server
