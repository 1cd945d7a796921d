#include "web/api/accounts/password_reset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/crypto.hpp"
#include "base/encodings.hpp"
#include "base/log.hpp"
#include "server/access/authenticator.hpp"
#include "server/catalog/administrators.hpp"
#include "server/node/node.hpp"
#include "web/api/handling.hpp"
#include "web/router.hpp"

namespace warren::web {
namespace {

// The file is removed, so that a token which was overheard is of no use.
Result<> redeem_reset_token(const server::NodeConfig& config, const std::string& token) {
  const std::filesystem::path file = config.messages_directory.parent_path() / password_reset_file;
  std::string proof;
  std::ifstream(file) >> proof;
  std::error_code failure;
  if (crypto::same_secret(proof, password_reset_proof(token)) && std::filesystem::remove(file, failure)) return {};
  return Error{ErrorCode::NotAllowed,
               "The node did not find the proof in its data directory. Run 'warren reset-password' on a node's own "
               "machine, with the --data-dir and the --url of that same node."};
}

Result<server::PutUser> user_to_reset(const server::Catalog& catalog, const std::string& name,
                                      bool make_administrator) {
  const server::User* user = catalog.user(name);
  if (!user && !make_administrator) {
    std::string known;
    for (const auto& [other_name, other] : catalog.users) {
      if (can_administer(other)) known += (known.empty() ? "" : ", ") + other_name;
    }
    return Error{ErrorCode::Invalid,
                 fmt::format("There is no user '{}': add --administrator to create one. The administrators are: {}.",
                             name, known.empty() ? "none" : known)};
  }
  server::PutUser command{.name = name};
  std::vector<std::string> tags = user ? user->tags : std::vector<std::string>();
  if (make_administrator && std::ranges::count(tags, "administrator") == 0) {
    tags.emplace_back("administrator");
    command.tags = std::move(tags);
  }
  return command;
}

Result<> reset_password(Context& context, const Request& request, Reply reply) {
  const auto body = request.json();
  WARREN_TRY(body);
  const auto token = text_field(*body, "token");
  const auto name = text_field(*body, "username");
  const auto password = text_field(*body, "password");
  const auto administrator = bool_field(*body, "administrator", false);
  WARREN_TRY(token);
  WARREN_TRY(name);
  WARREN_TRY(password);
  WARREN_TRY(administrator);
  if (password->empty()) return Error{ErrorCode::Invalid, "'password' must not be empty."};
  WARREN_TRY(check_users_known(context));

  const server::NodeConfig& config = context.node.config();
  const server::AuditNote note{.actor = {"reset-password", client_of(request.http)},
                               .reason = "with access to the data directory of " + config.cluster.name};
  if (Result<> redeemed = redeem_reset_token(config, *token); !redeemed) {
    log::warning("refused a password reset{}: its token is wrong", note.actor.client.text());
    return redeemed;
  }
  const auto user = user_to_reset(*context.node.metadata().read(), *name, *administrator);
  WARREN_TRY(user);
  const auto store = [&context, command = *user, note, reply](server::Password stored) mutable {
    command.password = std::move(stored);
    context.node.metadata().submit(command, note, context.executor, answer_put(reply));
  };
  context.node.authenticator().hash(*password, context.executor, context.lifetime.guard(store));
  return {};
}

constexpr std::array password_reset_table = {
    Route{Method::Post, "/api/password-reset", Access::Anyone, reset_password,
          "Set a forgotten password, with the token that 'warren reset-password' has proved in the data directory", "",
          R"({"token":"made by the command","username":"admin","password":"a long secret","administrator":false})"},
};

}  // namespace

std::string password_reset_proof(std::string_view token) {
  return text::to_hex(crypto::digest(crypto::Digest::Sha256, token));
}

Routes password_reset_routes() { return password_reset_table; }

}  // namespace warren::web
