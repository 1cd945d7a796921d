// Bindings that ask for all or any of some headers.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>

#include "server/routing/arguments.hpp"
#include "server/routing/matchers.hpp"

namespace warren::server {
namespace {

// JavaScript has one kind of number, so a header may say 1.0 where its binding says 1.
bool same_number(const FieldValue& whole, const FieldValue& real) {
  const auto integer = whole.as_integer();
  const double* number = std::get_if<double>(&real.value);
  return integer && number != nullptr && static_cast<double>(*integer) == *number;
}

class HeadersRule {
 public:
  explicit HeadersRule(const FieldTable& arguments) {
    const FieldValue* match = find_field(arguments, "x-match");
    const std::string mode = match ? plain_text(*match) : "all";
    needs_all_ = mode.starts_with("all");
    for (const Field& field : arguments) {
      const bool counts = !field.name.starts_with("x-") || mode.ends_with("-with-x");
      if (counts && field.name != "x-match") wanted_.push_back(field);
    }
  }

  bool accepts(const FieldTable& headers) const {
    const auto present = [&headers](const Field& wanted) {
      const FieldValue* value = find_field(headers, wanted.name);
      // A void value asks only that the header be there.
      return value != nullptr && (wanted.value.type == 'V' || same_value(wanted.value, *value) ||
                                  same_number(wanted.value, *value) || same_number(*value, wanted.value));
    };
    return needs_all_ ? std::ranges::all_of(wanted_, present) : std::ranges::any_of(wanted_, present);
  }

 private:
  FieldTable wanted_;
  bool needs_all_ = true;
};

class HeadersMatcher final : public Matcher {
 public:
  void add(const Binding& binding, const Destination& destination) override {
    const auto entry = rules_.try_emplace(canonical_form(binding.arguments), Entry{HeadersRule(binding.arguments), {}});
    entry.first->second.destinations.add(destination);
  }
  void remove(const Binding& binding, const Destination& destination) override {
    const auto found = rules_.find(canonical_form(binding.arguments));
    found->second.destinations.remove(destination);
    if (found->second.destinations.empty()) rules_.erase(found);
  }
  void match(Routable& message, Matches& matches) const override {
    for (const auto& [arguments, entry] : rules_) {
      if (entry.rule.accepts(message.headers())) entry.destinations.append_to(matches);
    }
  }

 private:
  struct Entry {
    HeadersRule rule;
    Destinations destinations;
  };

  std::map<std::string, Entry> rules_;
};

}  // namespace

std::unique_ptr<Matcher> make_headers_matcher() { return std::make_unique<HeadersMatcher>(); }

Result<> validate_headers_binding(const Binding& binding) {
  const FieldValue* match = find_field(binding.arguments, "x-match");
  if (!match) return {};
  const std::string mode = plain_text(*match);
  if (match->type != 'S') {
    return Error{ErrorCode::PreconditionFailed,
                 fmt::format("Invalid x-match field type {} (value {}); expected longstr", match->type_name(), mode)};
  }
  if (mode == "all" || mode == "any" || mode == "all-with-x" || mode == "any-with-x") return {};
  return Error{
      ErrorCode::PreconditionFailed,
      fmt::format("Invalid x-match field value <<\"{}\">>; expected all, any, all-with-x, or any-with-x", mode)};
}

}  // namespace warren::server
