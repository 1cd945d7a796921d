#include "cli/client/passwords.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/crypto.hpp"
#include "base/encodings.hpp"
#include "cli/client/review.hpp"
#include "cluster/consensus/store/raft_store.hpp"
#include "web/api/accounts/password_reset.hpp"

namespace warren::cli {
namespace {

// The proof of a token, which lies in the data directory for as long as this object lives.
class ResetProof {
 public:
  ResetProof(const std::filesystem::path& directory, const std::string& token)
      : file_(directory / web::password_reset_file) {
    ::umask(S_IWGRP | S_IWOTH);  // The node must be able to read what root writes, and a digest is no secret.
    std::ofstream output(file_);
    output << web::password_reset_proof(token) << std::flush;
    if (!output)
      throw Failure(fmt::format("cannot write {}: {}", file_.string(), std::generic_category().message(errno)));
  }
  ResetProof(const ResetProof&) = delete;
  ResetProof& operator=(const ResetProof&) = delete;
  ~ResetProof() { ::unlink(file_.c_str()); }

 private:
  std::filesystem::path file_;
};

std::filesystem::path directory_to_prove(const Invocation& call) {
  const char* from_environment = std::getenv("WARREN_DATA_DIR");
  std::filesystem::path directory = call.has("--data-dir") || !from_environment ? call["--data-dir"] : from_environment;
  if (std::error_code failure; !std::filesystem::exists(directory / cluster::raft_store_file, failure)) {
    throw Failure(fmt::format("cannot use {} as a node's data directory: {}", directory.string(),
                              failure ? failure.message() : "it has no cluster.db"));
  }
  return directory;
}

void reset_forgotten_password(Invocation& call) {
  const std::filesystem::path directory = directory_to_prove(call);
  const std::string password = new_password();
  const std::string token = text::to_hex(crypto::random_bytes(32));
  const ResetProof proof(directory, token);
  call.api().post("password-reset", {{"token", token},
                                     {"username", call["name"]},
                                     {"password", password},
                                     {"administrator", call.has("--administrator")}});
  call.report_done(fmt::format("The password of {} is set.", call["name"]));
}

// The connections are closed after the change, so that they cannot come back with the old password. If the password is
// the caller's own, that takes the new one.
void change_password(Invocation& call) {
  const std::string name = call["name"];
  const std::string path = api_path({"users", name});
  call.api().get(path);  // Fails for an unknown user, whom the PUT would create.
  const bool closes = call.has("--close-connections");
  const std::string connections = api_path({"connections", "username", name});
  // The new password is what was asked for. The closing can cost more, such as the messages of exclusive queues.
  const ApiChange costliest = closes ? ApiChange{"DELETE", connections}
                                     : ApiChange{"PUT", path, nlohmann::json{{"password", any_password}}.dump()};
  if ((closes || call.has("--dry-run")) && review(call, costliest) == Review::Stop) return;
  const std::string password = new_password();
  call.api().put(path, {{"password", password}});
  if (closes) {
    call.api().on_password_changed(name, password);
    call.api().remove(connections, "The user's password was changed");
  }
  call.report_done(fmt::format(
      "The password of {} is changed. {}", name,
      closes ? "Their connections are closed." : "Connections that are open go on: --close-connections ends them."));
}

}  // namespace

std::string new_password() {
  if (::isatty(STDIN_FILENO) == 0) return must(read_secret("-", "password on the standard input"), Exit::Usage);
  const auto ask = [](const char* prompt) {
    const char* typed = ::getpass(prompt);
    return std::string(typed ? typed : "");
  };
  std::string password = ask("New password: ");
  if (password.empty() || password != ask("Once more: ")) throw Failure("the passwords are empty or differ");
  return password;
}

std::vector<ClientCommand> password_commands() {
  using enum Argument::Kind;
  constexpr Argument user{"name", "The user's name", Required};
  return {
      {"change-password",
       "Change a user's password, which is read as for add-user",
       {user,
        {"--close-connections", "Also close the connections that the user has open", Switch},
        dry_run_argument,
        yes_argument},
       change_password},
      {"reset-password",
       "Set a forgotten password; needs a running node's data directory, and no login",
       {user,
        {"--data-dir", "The data directory of the node at --url [WARREN_DATA_DIR]", Optional, "warren-data"},
        {"--administrator", "Also make the user an administrator, and create it if need be", Switch}},
       reset_forgotten_password},
  };
}

}  // namespace warren::cli
