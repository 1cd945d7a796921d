#include "tests/unit/server_catalog/catalog_fixture.hpp"

namespace warren::server {
namespace {

using test::CatalogFixture;

TEST_CASE_FIXTURE(CatalogFixture, "the first administrator is made once in a cluster's life") {
  CHECK(metadata.read()->user("guest")->default_password);
  must(PutUser{.name = "guest", .tags = std::vector<std::string>{"monitoring"}});
  CHECK(metadata.read()->user("guest")->default_password);
  must(PutUser{.name = "guest", .password = Password{"new", "none"}});
  CHECK_FALSE(metadata.read()->user("guest")->default_password);

  must(DeleteUser{"guest"});
  reload();
  CHECK(must(Seed{"guest"}).existed);
  CHECK(metadata.read()->users.empty());
  must(PutUser{"guest"});
  CHECK(metadata.read()->user("guest")->loopback_only);
  CHECK_FALSE(metadata.read()->vhost("/")->permissions.contains("guest"));
}

}  // namespace
}  // namespace warren::server
