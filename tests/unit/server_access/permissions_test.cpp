#include "server/access/permissions.hpp"

#include "tests/unit/server_catalog/catalog_fixture.hpp"

namespace warren::server {
namespace {

using test::CatalogFixture;

TEST_CASE_FIXTURE(CatalogFixture, "patterns grant rights, and an empty one grants none") {
  must(PutUser{"app"});
  const std::uint64_t version = metadata.version();
  must(PutPermission{"/", "app", "^mine", R"(^amq\.default$)", ""});
  CHECK(metadata.version() > version);

  const auto catalog = metadata.read();
  CHECK(check_access(*catalog, {"app"}, "/", Right::Configure, Resource::Queue, "mine.q"));
  CHECK(check_access(*catalog, {"app"}, "/", Right::Write, Resource::Exchange, ""));
  CHECK(check_access(*catalog, {"app"}, "/", Right::Read, Resource::Queue, "mine.q").error().message ==
        "access to queue 'mine.q' in vhost '/' refused for user 'app'");
}

TEST_CASE_FIXTURE(CatalogFixture, "a user's name stands for itself in a topic permission") {
  must(PutUser{"a.b"});
  must(PutTopicPermission{"/", "a.b", "amq.topic", "^{username}-", ".*"});
  must(PutTopicPermission{"/", "a.b", "amq.direct", "", ""});
  const auto catalog = metadata.read();
  CHECK(check_topic_access(*catalog, {"a.b"}, "/", Right::Write, "amq.topic", "a.b-news"));
  CHECK_FALSE(check_topic_access(*catalog, {"a.b"}, "/", Right::Write, "amq.topic", "axb-news"));
  CHECK(check_topic_access(*catalog, {"a.b"}, "/", Right::Read, "amq.topic", "axb-news"));
  CHECK(check_topic_access(*catalog, {"a.b"}, "/", Right::Write, "amq.direct", "anything"));
}

TEST_CASE_FIXTURE(CatalogFixture, "nobody enters a vhost that is being deleted") {
  Catalog catalog = metadata.snapshot();
  CHECK(check_vhost_access(catalog, {"guest"}, "/"));
  catalog.unfinished["/"].stage = UnfinishedChange::Stage::Deletion;
  CHECK(check_vhost_access(catalog, {"guest"}, "/").error().message == "vhost / not found");
}

TEST_CASE_FIXTURE(CatalogFixture, "a principal with grants of its own gains nothing from a user of the same name") {
  must(PutVhost{.name = "other", .creator = "guest"});
  must(PutUser{.name = "guest", .tags = std::vector<std::string>{"impersonator"}});
  const Principal user{"guest"};
  const Principal bearer = Principal::unrestricted("guest", "/");

  const auto catalog = metadata.read();
  CHECK(check_access(*catalog, bearer, "/", Right::Configure, Resource::Queue, "q"));
  CHECK(check_vhost_access(*catalog, user, "other"));
  CHECK_FALSE(check_vhost_access(*catalog, bearer, "other"));
  CHECK(may_impersonate(*catalog, user));
  CHECK_FALSE(may_impersonate(*catalog, bearer));
}

}  // namespace
}  // namespace warren::server
