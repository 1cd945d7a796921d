#include "web/list.hpp"

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "web/url.hpp"

namespace warren::web {
namespace {

template <class List>
Json answer(const std::string& query, const List& list) {
  HttpResponse response;
  const Reply reply([&](HttpResponse sent) { response = std::move(sent); });
  reply.fail_if(reply_with_list({.query = parse_target("/?" + query)->query}, reply, list));
  return Json::parse(response.body);
}

Json three_items() {
  return R"([{"name":"Mail","stats":{"rate":2,"total":9}},{"name":"jobs"},{"name":"email","stats":{"rate":1}}])"_json;
}

TEST_CASE("dots reach nested fields for sorting and for columns") {
  CHECK(answer("sort=stats.rate&sort_reverse=true&columns=name,stats.rate,name.deeper", three_items()) ==
        R"([{"name":"Mail","stats":{"rate":2}},{"name":"email","stats":{"rate":1}},{"name":"jobs"}])"_json);
}

TEST_CASE("names filter pages only, and in any case") {
  CHECK(answer("name=MAIL", three_items()).size() == 3);
  CHECK(answer("page=1&name=MAIL", three_items())["filtered_count"] == 2);
  CHECK(answer("page=1&name=^mail&use_regex=true", three_items())["filtered_count"] == 1);
}

TEST_CASE("an empty list has a first page, and no list a page past its end") {
  CHECK(answer("page=1", Json::array())["items"] == Json::array());
  CHECK(answer("page=2", three_items())["error"] == "page_out_of_range");
  for (const char* query : {"page=0", "page=x", "page=1&page_size=501", "page=1&name=(&use_regex=true"}) {
    CHECK(answer(query, three_items())["error"] == "bad_request");
  }
}

TEST_CASE("only the items of the page are described") {
  std::size_t described = 0;
  const LazyList list{.size = 10'000,
                      .name = [](std::size_t) { return "q"; },
                      .item = [&](std::size_t i) { return ++described, Json(i); },
                      .field = [](std::size_t i, std::string_view) { return Json(i % 5000); }};

  CHECK(answer("page=2&page_size=3&sort=depth", list)["items"] == Json{5001, 2, 5002});
  CHECK(described == 3);
}

TEST_CASE("a name that is not UTF-8 does not break the list") {
  CHECK(answer("", Json::array({{{"name", "caf\xe9"}}}))[0]["name"] == "caf\xef\xbf\xbd");
}

TEST_CASE("a body that is too deep, too large a number or no object is refused") {
  const auto parse = [](std::string body) { return Request{.http = {.body = std::move(body)}}.json(); };
  CHECK_FALSE(parse("{\"a\":" + std::string(100, '[') + std::string(100, ']') + "}"));
  CHECK_FALSE(parse(R"({"a":1e999})"));
  CHECK_FALSE(parse("[1]"));
  CHECK(parse("{\"a\":\"\\\"" + std::string(100, '[') + "\"}"));
  CHECK(*parse("\xef\xbb\xbf[]") == Json::object());
}

TEST_CASE("a reply that is dropped still answers, and only the first answer counts") {
  std::vector<unsigned> statuses;
  const auto note = [&](const HttpResponse& response) { statuses.push_back(response.status); };
  {
    const Reply answered(note);
    const Reply dropped(note);
    answered.created();
    answered.no_content();
  }
  CHECK(statuses == std::vector<unsigned>{201, 503});
}

}  // namespace
}  // namespace warren::web
