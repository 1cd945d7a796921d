// The bindings of a vhost, found from either end. Those of the default exchange are implied and not held.
//
// A queue or an exchange with very many bindings is deleted at once, but removing them all would hold up Raft. So they
// stay behind as *leftovers*, which route nothing and are shown to nobody, until SweepBindings has removed them in
// steps. Nothing marks a leftover's row: it is one whose source or destination has no row.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "base/copy_on_write_map.hpp"
#include "server/routing/binding.hpp"
#include "server/routing/matcher.hpp"

namespace warren::server {

// What is kept of a deleted queue or exchange, so that its leftovers can be taken out of the matchers.
struct DeletedEnd {
  QueueId queue;
  std::shared_ptr<Matcher> matcher;  // Null for a queue, and for an exchange that was gone when the rows were read.
};

class Bindings {
 public:
  using List = std::vector<const Binding*>;

  // These pass over leftovers. Lists are in order of source, destination and routing key.
  bool contains(const Binding& binding) const;
  bool has_source(std::string_view exchange) const;
  List all(std::size_t most = SIZE_MAX) const;
  List from(std::string_view exchange) const;
  List to(Resource type, std::string_view name) const;

  bool has_leftovers() const { return !deleted_.empty(); }
  bool is_leftover(const Binding& binding) const;
  const DeletedEnd* deleted_end(Resource type, std::string_view name) const;  // Null unless it has leftovers.
  std::tuple<Resource, std::string> first_deleted_end() const { return deleted_.begin()->first; }

  // These count leftovers too.
  std::size_t size() const { return by_source_.size(); }
  List held_at(Resource type, std::string_view name, std::size_t most = SIZE_MAX) const;  // From it, then to it.
  List held_between(std::string_view source, Resource type, std::string_view name) const;
  std::vector<std::string> sources_of(Resource type, std::string_view name, std::size_t most) const;

  void insert(Binding binding);
  Binding extract(const Binding& binding);  // The one held, whose arguments may be spelled differently.

  // Makes leftovers of the bindings at that end, of which there must be some. It is forgotten with the last of them.
  void mark_deleted(Resource type, std::string name, DeletedEnd end);

 private:
  // Source, destination type, destination, routing key and canonical arguments; and the same with the source third.
  using SourceKey = std::tuple<std::string, Resource, std::string, std::string, std::string>;
  using DestinationKey = std::tuple<Resource, std::string, std::string, std::string, std::string>;

  List without_leftovers(List bindings) const;
  void forget_if_swept(Resource type, const std::string& name);

  CopyOnWriteMap<SourceKey, std::shared_ptr<const Binding>> by_source_;
  CopyOnWriteMap<DestinationKey, std::shared_ptr<const Binding>> by_destination_;
  std::map<std::tuple<Resource, std::string>, DeletedEnd, std::less<>> deleted_;
};

}  // namespace warren::server
