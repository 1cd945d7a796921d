// The matcher of each exchange type. Only make_matcher and its checks use these.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "server/routing/matcher.hpp"

namespace warren::server {

// A set of destinations that counts the bindings to each, so that one stays until its last binding is removed.
class Destinations {
 public:
  void add(const Destination& destination) { ++counts_[destination]; }
  void remove(const Destination& destination) {
    if (--counts_.at(destination) == 0) counts_.erase(destination);
  }
  bool empty() const { return counts_.empty(); }
  void append_to(Matches& matches) const {
    for (const auto& [destination, count] : counts_) matches.push_back(&destination);
  }

 private:
  std::map<Destination, std::uint32_t> counts_;
};

std::unique_ptr<Matcher> make_topic_matcher();
std::unique_ptr<Matcher> make_headers_matcher();
std::unique_ptr<Matcher> make_consistent_hash_matcher(const FieldTable& exchange_arguments);
std::unique_ptr<Matcher> make_modulus_hash_matcher();

Result<> validate_headers_binding(const Binding& binding);
Result<> validate_consistent_hash_binding(const Binding& binding);
Result<> validate_consistent_hash_arguments(const FieldTable& arguments);

}  // namespace warren::server
