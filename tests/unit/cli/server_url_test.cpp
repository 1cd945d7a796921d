#include "cli/server_url.hpp"

#include <doctest/doctest.h>

#include <string>

namespace warren::cli {
namespace {

std::string parts_of_url(std::string_view url) {
  const auto parts = split_server_url(url, {"http://", "https://"});
  if (!parts) return "refused";
  std::string text;
  for (const std::string_view part : {parts->scheme, parts->login.value_or("-"), parts->address, parts->path}) {
    text += "[" + std::string(part) + "]";
  }
  return text;
}

TEST_CASE("a server's URL needs no scheme, and its password no escapes") {
  CHECK(parts_of_url("n1") == "[][-][n1][]");
  CHECK(parts_of_url("https://[::1]:15671/warren/#/queues") == "[https://][-][[::1]:15671][/warren/#/queues]");
  CHECK(parts_of_url("http://ann:p@ss/#1@n1/") == "[http://][ann:p@ss/#1][n1][/]");
  CHECK(parts_of_url("amqp://n1") == "refused");
}

}  // namespace
}  // namespace warren::cli
