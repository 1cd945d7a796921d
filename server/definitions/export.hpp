// The catalog in the form of RabbitMQ's definitions, which its API shares.
#pragma once

#include <deque>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <variant>

#include "server/catalog/catalog.hpp"

namespace warren::server {

// Writes a definitions file a piece at a time, so that a large one neither holds up its thread nor is all in memory. It
// omits exclusive queues, standard exchanges and the bindings that every queue has.
class DefinitionsExport {
 public:
  // If a vhost is given it must exist. The file then holds that one alone, and names none, so that it can go into
  // another.
  explicit DefinitionsExport(Catalog snapshot, const std::optional<std::string>& vhost = {});
  DefinitionsExport(const DefinitionsExport&) = delete;
  DefinitionsExport& operator=(const DefinitionsExport&) = delete;

  // Appends the next piece, and returns whether more follow.
  bool write_next(std::string& out);

 private:
  struct Entry {
    const Vhost* vhost = nullptr;
    std::variant<const Queue*, const Exchange*, const Binding*> object;
  };

  // Text that is ready, followed by entries that are described when their turn comes.
  struct Part {
    std::string text;
    std::deque<Entry> entries;
  };

  static void list_entries(const Vhost& vhost, ByName<std::deque<Entry>>& sections);

  Catalog catalog_;
  bool names_vhosts_;
  std::deque<Part> parts_;
};

// Exclusive and server-named queues belong to one run of a client, and cannot be declared again.
bool is_exported(const Queue& queue);

nlohmann::json policy_to_json(const Vhost& vhost, const Policy& policy);

nlohmann::json permission_to_json(const std::string& user, const std::string& vhost, const Permission& permission);

// Lists.
nlohmann::json permissions_to_json(const Vhost& vhost);
nlohmann::json topic_permissions_to_json(const Vhost& vhost);

// Lists too. As in RabbitMQ, a vhost's limits and operator policies are among its parameters.
nlohmann::json parameters_to_json(const Vhost& vhost);
nlohmann::json global_parameters_to_json(const Catalog& catalog);

}  // namespace warren::server
