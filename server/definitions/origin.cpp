#include "server/definitions/origin.hpp"

#include <charconv>
#include <nlohmann/json.hpp>
#include <string>

#include "server/definitions/entry.hpp"

namespace warren::server {
namespace {

// Of a version such as "3.13.7" or "4.0.0-rc.1".
RabbitRelease release_named(const std::string& version) {
  const char* const end = version.data() + version.size();
  RabbitRelease release;
  const auto [dot, fault] = std::from_chars(version.data(), end, release.series);
  if (fault != std::errc() || dot == end || std::from_chars(dot + 1, end, release.branch).ec != std::errc()) return {};
  return release;
}

}  // namespace

FileOrigin FileOrigin::of(const nlohmann::json& file) {
  Entry heading(file);
  const std::string product = heading.text("product_name", "");
  const std::string version = heading.text("rabbitmq_version", heading.text("rabbit_version", ""));
  // Warren's exports name a version of RabbitMQ too.
  if (product == "Warren") return {.writer = Writer::Warren};
  if (product.empty() && version.empty()) return {};
  return {.writer = Writer::RabbitMq, .release = release_named(version), .by_rabbitmqctl = product.empty()};
}

}  // namespace warren::server
