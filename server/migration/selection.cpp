#include "server/migration/selection.hpp"

#include <fmt/core.h>

#include <set>

#include "server/migration/findings.hpp"
#include "server/migration/record.hpp"

namespace warren::server::migration {
namespace {

// An entry of a definitions file, by what names it.
struct DefinedObject {
  std::string section;
  std::string vhost;
  std::string name;
  std::string detail;  // A parameter's component, or a topic permission's exchange.

  auto operator<=>(const DefinedObject&) const = default;

  static DefinedObject of(const std::string& section, const Json& entry) {
    const std::string vhost = text_at(entry, "vhost");
    if (section == "bindings") return {section, vhost, text_at(entry, "destination"), entry.dump()};
    if (section.ends_with("permissions")) return {section, vhost, text_at(entry, "user"), text_at(entry, "exchange")};
    return {section, vhost, text_at(entry, "name"), text_at(entry, "component")};
  }

  std::string ledger_key() const { return short_digest(Json{section, vhost, name, detail}.dump()); }

  std::string label() const {
    std::string kind = section.substr(0, section.size() - 1);
    if (section == "policies") kind = "policy";
    if (section == "parameters") kind = detail;
    if (section == "global_parameters") kind = "global parameter";
    if (section == "bindings") kind = "a binding to";
    if (section == "permissions") kind = "the permissions of";
    if (section == "topic_permissions") kind = "the topic permissions of";
    return fmt::format("{} '{}'{}", kind, name, vhost.empty() ? "" : fmt::format(" in vhost '{}'", vhost));
  }

  bool is_in(const Catalog& catalog) const {
    if (section == "users") return catalog.user(name) != nullptr;
    if (section == "vhosts") return catalog.vhost(name) != nullptr;
    if (section == "global_parameters") return catalog.global_parameters.contains(name);
    const Vhost* home = catalog.vhost(vhost);
    if (!home) return false;
    if (section == "queues") return home->queues.contains(name);
    if (section == "exchanges") return home->exchanges.contains(name);
    if (section == "policies") return home->policies.contains(name);
    if (section == "permissions") return home->permissions.contains(name);
    if (section == "topic_permissions") {
      const auto* by_exchange = find_named(home->topic_permissions, name);
      return by_exchange != nullptr && by_exchange->contains(detail);
    }
    if (section != "parameters") return false;
    if (detail == "vhost-limits") return !home->limits.empty();
    if (detail == "operator_policy") return home->operator_policies.contains(name);
    return home->parameter(detail, name) != nullptr;
  }
};

class Selector {
 public:
  Selector(const Json& definitions, const Catalog& catalog) : definitions_(definitions), catalog_(catalog) {
    if (const std::string* stored = find_named(catalog.global_parameters, ledger_parameter))
      ledger_ = Json::parse(*stored);
    if (!ledger_.is_object()) ledger_ = Json::object();
    for (const auto& entry : ledger_.items()) unseen_.insert(entry.key());
  }

  Selection select() {
    Json file = Json::object();
    for (const char* heading : {"product_name", "product_version", "rabbit_version", "rabbitmq_version"}) {
      if (definitions_.contains(heading)) file[heading] = field_at(definitions_, heading);
    }
    // Each comes after those that it refers to.
    for (const char* section : {"users", "vhosts", "permissions", "topic_permissions", "global_parameters",
                                "parameters", "policies", "exchanges", "queues", "bindings"}) {
      Json& chosen = file[section] = Json::array();
      for (const Json& entry : items_of(field_at(definitions_, section))) {
        const DefinedObject object = DefinedObject::of(section, entry);
        if (!entry.is_object() || !belongs_on_warren(object, entry) || !is_wanted(object, entry)) continue;
        chosen.push_back(entry);
        if (object.section != "bindings") chosen_.insert(object);
        // While they also run there, they would move each message twice.
        if (object.section == "parameters" && can_be_started(object.detail)) {
          chosen.back()["stopped"] = true;
          notes_.add(object.label(), "copied as stopped. Start it here when you have removed it there");
        }
      }
    }
    note_deletions();
    return {file.dump(), ledger_.dump(), notes_.sentences()};
  }

 private:
  bool belongs_on_warren(const DefinedObject& object, const Json& entry) {
    if (object.section == "queues") {
      // Its client declares it on connecting. A copy that no client came for would collect messages for ever.
      if (is_set(entry, "auto_delete")) return false;
      lasting_queues_.insert({object.vhost, object.name});
      return true;
    }
    if (object.section == "bindings") {
      return text_at(entry, "destination_type") != "queue" || lasting_queues_.contains({object.vhost, object.name});
    }
    const bool names_the_cluster = object.section == "global_parameters" &&
                                   (object.name == "cluster_name" || object.name == "internal_cluster_id");
    const bool may_be_reserved =
        object.section == "users" || object.section.ends_with("permissions") || object.section.ends_with("parameters");
    return !names_the_cluster && !(may_be_reserved && is_migration_name(object.name));
  }

  bool is_wanted(const DefinedObject& object, const Json& entry) {
    const std::string key = object.ledger_key();
    unseen_.erase(key);
    const std::string content = object.section == "bindings" ? "" : short_digest(entry.dump());
    const bool exists = object.is_in(catalog_);
    if (const auto seen = ledger_.find(key); seen != ledger_.end()) {
      if (!exists && object.section != "bindings") {
        notes_.add(object.label(), "not copied again. An earlier start left it out, or it was deleted here since");
      } else if (*seen != content) {
        notes_.add(object.label(), "changed there since the first copy, and left as it is here");
      }
      return false;
    }
    if (!has_what_it_needs(object, entry)) {
      notes_.add(object.label(), "not copied, because it refers to something that is not on Warren");
      return false;
    }
    ledger_[key] = content;
    // Every broker has the vhost "/". Its default queue type is still needed.
    if (!exists || object.section == "vhosts") return true;
    notes_.add(object.label(), object.section == "users"
                                   ? "Warren has this user, who keeps the password and tags set here"
                                   : "Warren has its own, which stays as it is");
    return false;
  }

  // The ledger has only digests, so an object can be named only by finding it here. That is done for those that grant
  // access or govern queues, and the rest are counted.
  void note_deletions() {
    const char* text = "deleted there since the first copy, and not here";
    const auto name_if_deleted = [&](const DefinedObject& object) {
      if (unseen_.erase(object.ledger_key()) > 0) notes_.add(object.label(), text);
    };
    for (const auto& [name, user] : catalog_.users) name_if_deleted({"users", "", name});
    for (const auto& [vhost_name, vhost] : catalog_.vhosts) {
      for (const auto& [user, rights] : vhost.permissions) name_if_deleted({"permissions", vhost_name, user});
      for (const auto& [name, policy] : vhost.policies) name_if_deleted({"policies", vhost_name, name});
    }
    if (unseen_.empty()) return;
    notes_.add(fmt::format("{} of the other definitions", unseen_.size()),
               "deleted there since the first copy, which deletes nothing here");
  }

  bool will_exist(const DefinedObject& object) const { return chosen_.contains(object) || object.is_in(catalog_); }

  bool has_what_it_needs(const DefinedObject& object, const Json& entry) const {
    if (!object.vhost.empty() && !will_exist({"vhosts", "", object.vhost})) return false;
    if (object.section.ends_with("permissions")) return will_exist({"users", "", object.name});
    if (object.section != "bindings") return true;
    const auto has_exchange = [&](const std::string& name) {
      return name.empty() || name.starts_with("amq.") || will_exist({"exchanges", object.vhost, name});
    };
    const bool to_queue = text_at(entry, "destination_type") == "queue";
    return has_exchange(text_at(entry, "source")) &&
           (to_queue ? will_exist({"queues", object.vhost, object.name}) : has_exchange(object.name));
  }

  const Json& definitions_;
  const Catalog& catalog_;
  Json ledger_;
  std::set<std::string> unseen_;  // The ledger's keys that the old broker has not listed this time.
  std::set<DefinedObject> chosen_;
  std::set<QueueName> lasting_queues_;
  Findings notes_;
};

}  // namespace

Selection select_definitions(const Json& definitions, const Catalog& catalog) {
  return Selector(definitions, catalog).select();
}

}  // namespace warren::server::migration
