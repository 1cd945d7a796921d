#include "server/catalog/administrators.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <variant>
#include <vector>

namespace warren::server {
namespace {

// The users as a run of commands would leave them.
class UserChanges {
 public:
  explicit UserChanges(const Catalog& catalog) : catalog_(catalog) {}

  void add(const Command& command) {
    if (const auto* batch = std::get_if<Batch>(&command)) {
      for (const Step& step : batch->steps) add(step.command);
    } else if (const auto* deletion = std::get_if<DeleteUser>(&command)) {
      changed_[deletion->name] = {};
    } else if (const auto* put = std::get_if<PutUser>(&command)) {
      const User* before = catalog_.user(put->name);
      User& user = changed_.try_emplace(put->name, before ? *before : User()).first->second;
      user.password = put->password.value_or(user.password);
      user.tags = put->tags.value_or(user.tags);
    }
  }

  Result<> check() const {
    const auto able = [](const auto& entry) { return can_administer(entry.second); };
    const auto was_able = [this](const auto& entry) {
      const User* before = catalog_.user(entry.first);
      return before != nullptr && can_administer(*before);
    };
    if (std::ranges::none_of(changed_, was_able) || std::ranges::any_of(changed_, able)) return {};
    std::vector<std::string> losing;
    for (const auto& [name, user] : catalog_.users) {
      if (!can_administer(user)) continue;
      if (!changed_.contains(name)) return {};
      losing.push_back(name);
    }
    return Error{ErrorCode::PreconditionFailed,
                 fmt::format("this would leave nobody who can administer the cluster, as only '{}' can now: first give "
                             "another user a password and the administrator tag",
                             fmt::join(losing, "', '"))};
  }

 private:
  const Catalog& catalog_;
  ByName<User> changed_;  // A deleted user is an empty one.
};

}  // namespace

bool can_administer(const User& user) {
  return !user.password.hash.empty() && std::ranges::count(user.tags, "administrator") > 0;
}

Result<> check_keeps_administrator(const Catalog& catalog, const Command& command) {
  UserChanges changes(catalog);
  changes.add(command);
  return changes.check();
}

Result<> check_keeps_administrator(const Catalog& catalog, std::span<const Step> steps) {
  UserChanges changes(catalog);
  for (const Step& step : steps) changes.add(step.command);
  return changes.check();
}

}  // namespace warren::server
