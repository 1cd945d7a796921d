#include "server/migration/record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <nlohmann/json.hpp>

#include "base/crypto.hpp"
#include "base/encodings.hpp"
#include "server/catalog/checks.hpp"
#include "server/migration/fields.hpp"

namespace warren::server::migration {
namespace {

Login derived_login(const std::string& secret, const std::string& user) {
  return {user, text::to_hex(crypto::hmac_sha256(secret, user))};
}

std::string encoded_vhost(const std::string& vhost) {
  return boost::urls::encode(vhost, boost::urls::unreserved_chars);
}

}  // namespace

std::string short_digest(std::string_view text) {
  constexpr std::size_t digest_bytes = 6;
  return text::to_hex(crypto::digest(crypto::Digest::Sha256, text).substr(0, digest_bytes));
}

std::optional<Record> Record::in(const Catalog& catalog) {
  const std::string* stored = find_named(catalog.global_parameters, record_parameter);
  if (!stored) return std::nullopt;
  const Json value = Json::parse(*stored);
  const std::vector<std::string> vhosts = texts_at(value, "vhosts");
  return Record{.id = text_at(value, "id"),
                .secret = text_at(value, "secret"),
                .url = text_at(value, "url"),
                .ca_file = text_at(value, "ca_file"),
                .amqp_urls = texts_at(value, "amqp_urls"),
                .takes_all = is_set(value, "take_all"),
                .vhosts = {vhosts.begin(), vhosts.end()}};
}

std::string Record::to_json() const {
  const Json value = {{"id", id},           {"secret", secret},       {"url", url},           {"vhosts", vhosts},
                      {"ca_file", ca_file}, {"amqp_urls", amqp_urls}, {"take_all", takes_all}};
  return value.dump();
}

Login Record::manager() const { return derived_login(secret, fmt::format("{}-{}", record_parameter, id)); }

Login Record::reader(const std::string& vhost) const {
  return derived_login(secret, fmt::format("{}-{}-{}", record_parameter, id, short_digest(vhost)));
}

std::vector<std::string> Record::source_uris(const std::string& vhost) const {
  const Login login = reader(vhost);
  std::vector<std::string> uris;
  for (std::string uri : amqp_urls) {
    uri.insert(std::min(uri.find('?'), uri.size()), "/" + encoded_vhost(vhost));
    uri.insert(std::min(uri.find('/') + 2, uri.size()), login.user + ":" + login.password + "@");
    uris.push_back(std::move(uri));
  }
  return uris;
}

Json Record::shovel_for(const QueueName& queue) const {
  return {{"src-uri", source_uris(queue.vhost)},
          {"src-queue", queue.name},
          {"src-predeclared", true},
          {"src-yield-to-consumers", !takes_all},
          {"dest-uri", "amqp:///" + encoded_vhost(queue.vhost)},
          {"dest-queue", queue.name},
          {"dest-predeclared", true},
          {"dest-keep-route", true}};
}

std::string shovel_name(const std::string& queue) {
  std::string name = fmt::format("{}: {}", record_parameter, queue);
  return check_name("", name) ? name : fmt::format("{} {}", record_parameter, short_digest(queue));
}

std::map<QueueName, Shovel> shovels_in(const Catalog& catalog) {
  std::map<QueueName, Shovel> shovels;
  for (const auto& [vhost_name, vhost] : catalog.vhosts) {
    const auto* parameters = find_named(vhost.parameters, shovel_component);
    if (!parameters) continue;
    for (const auto& [name, value] : *parameters) {
      if (!is_migration_name(name)) continue;
      const std::string queue = text_at(Json::parse(value), "src-queue");
      if (name != shovel_name(queue)) continue;
      shovels[{vhost_name, queue}] = {name, value, vhost.is_stopped(shovel_component, name)};
    }
  }
  return shovels;
}

}  // namespace warren::server::migration
