// Changes that go ahead only if their object is as the client last read it. An object's tag is a digest of its
// content, so it needs no storage and is the same on every node.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "server/catalog/catalog.hpp"

namespace warren::server {

// Lists of tags, with the meaning that HTTP gives them. "*" matches whatever exists.
struct Precondition {
  std::vector<std::string> if_match;
  std::vector<std::string> if_none_match;

  bool empty() const { return if_match.empty() && if_none_match.empty(); }
  void fields(auto& visit) { visit(if_match, if_none_match); }
};

std::string tag_of(const User& user);
std::string tag_of(const Vhost& vhost);
std::string tag_of(const Policy& policy);
std::string tag_of(const Permission& permission);
std::string tag_of(const ByName<TopicPermission>& by_exchange);  // All of one user in one vhost.
std::string tag_of(const Limits& limits);
std::string tag_of(const std::string& parameter_json);

// Conflict, with what has happened to the object. Invalid if the command has no single object that has a tag.
Result<> check_precondition(const Catalog& catalog, const Command& command, const Precondition& precondition);

}  // namespace warren::server
