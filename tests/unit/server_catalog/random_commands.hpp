// Seeded commands over a few names, so that they often meet. levels_test.cpp pins what they come to: change them only
// by adding a second kind.
#pragma once

#include "base/random.hpp"
#include "tests/unit/server_catalog/catalog_fixture.hpp"

namespace warren::server {

using test::table;

class RandomCommands {
 public:
  explicit RandomCommands(std::uint64_t seed) : random_(seed) {}

  Command next(const Catalog& catalog) {
    const std::string vhost = pick({"/", "/", "/", "other"});
    const QueuePtr queue = catalog.queue(vhost, name());
    switch (random_.below(20)) {
      case 0:
        return random_.one_in(4) ? Command(DeleteVhost{"other"}) : PutVhost{.name = vhost, .creator = name()};
      case 1:
        return random_.one_in(3) ? Command(DeleteUser{name()}) : PutUser{name(), Password{name(), "none"}};
      case 2:
        return random_.one_in(2) ? Command(PutPermission{vhost, name(), name(), "", ".*"})
                                 : PutTopicPermission{vhost, name(), name(), "{vhost}", ""};
      case 3:
        return random_.one_in(2) ? Command(SetLimit{LimitScope::Vhost, vhost, "max-queues", 8})
                                 : SetParameter{vhost, "shovel", name(), "{}"};
      case 4:
      case 5:
        return PutPolicy{
            .vhost = vhost,
            .name = name(),
            .pattern = name(),
            .priority = static_cast<std::int64_t>(random_.below(2)),
            .definition = table(pick({R"({"ha-mode": "all"})", R"({"alternate-exchange": "a", "max-length": 1})",
                                      R"({"shards-per-node": 1})", R"({"shards-per-node": 1, "routing-key": "2"})"}))};
      case 6:
        return DeletePolicy{PolicyKind::Regular, vhost, name()};
      case 7:
      case 8:
        return DeclareExchange{vhost,
                               name(),
                               std::string(name_of(exchange_types.at(random_.below(exchange_types.size())))),
                               random_.one_in(2),
                               random_.one_in(2),
                               false,
                               table(R"({"x-delayed-type": "topic"})")};
      case 9:
        return DeleteExchange{vhost, name()};
      case 10:
      case 11:
        return DeclareQueue{.vhost = vhost, .name = name(), .durable = random_.one_in(2)};
      case 12:
        return DeleteQueue{QueueId(random_.below(catalog.last_queue.value() + 1))};
      case 13:
        return Unbind{vhost, binding()};
      case 14:
        return queue && queue->move ? Command(CancelMove{queue->move->id})
                                    : StartMove{{.vhost = vhost, .queue_name = name(), .target_name = name()}};
      case 15:
        return Batch{{{next(catalog)}, {next(catalog)}, {next(catalog)}}};
      default:
        return Bind{vhost, binding()};
    }
  }

 private:
  const char* pick(const std::vector<const char*>& choices) { return choices[random_.below(choices.size())]; }
  std::string name() { return pick({"a", "b", "c", "d"}); }
  Binding binding() {
    return {name(), random_.one_in(3) ? Resource::Exchange : Resource::Queue, name(), pick({"1", "#"}),
            table(pick({"{}", R"({"h": 1})"}))};
  }

  Random random_;
};

}  // namespace warren::server
