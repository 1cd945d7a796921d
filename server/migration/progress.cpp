#include "server/migration/progress.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "server/catalog/checks.hpp"
#include "server/migration/findings.hpp"
#include "server/migration/plan.hpp"

namespace warren::server::migration {
namespace {

using StateAndReason = std::pair<std::string, std::string>;

StateAndReason state_under_shovel(const QueueProgress& queue, const Shovel& shovel, const bridges::Report* report) {
  if (!queue.is_on_warren) {
    return {"failed", "Warren's queue has expired or was deleted, with what was carried into it. Declare it again"};
  }
  if (shovel.stopped) return {"stopped", ""};
  if (report && report->state == bridges::BridgeState::Failed) return {"failed", report->last_error};
  if (!report || report->state != bridges::BridgeState::Running) return {"starting", ""};
  if (!report->blocked.empty()) return {"blocked", report->blocked};
  if (queue.consumers > 0 && is_set(Json::parse(shovel.json), "src-yield-to-consumers")) {
    return {"waiting", "it still has consumers on the old broker"};
  }
  return {queue.remaining == 0U ? "empty" : "moving", ""};
}

// The old broker counts publishes by channel, and forgets them with it. So a client that opens a channel for each
// message looks idle, and only one that consumes has another reason to be there.
const char* why_it_may_publish(const OldClient& client) {
  if (client.publishes == true) return "a publisher is still connected";
  if (!client.publishes) return "a client is still connected, and the old broker does not say if it publishes";
  return client.consumers == 0 ? "a client that consumes nothing is still connected, and may be a publisher" : nullptr;
}

}  // namespace

Progress Progress::of(Survey survey, const Catalog& catalog, const std::map<BridgeKey, bridges::Report>& shovels) {
  const std::map<QueueName, Shovel> defined = shovels_in(catalog);
  const Plan plan = Plan::of(survey, catalog);
  Progress progress;
  progress.stopped =
      !defined.empty() && std::ranges::all_of(defined, [](const auto& entry) { return entry.second.stopped; });

  for (const auto& [name, old] : survey.queues) {
    QueueProgress& queue = progress.queues[name] = {.remaining = old.messages, .consumers = old.consumers};
    queue.is_on_warren = catalog.queue(name.vhost, name.name) != nullptr;
    const auto shovel = defined.find(name);
    if (shovel == defined.end()) {
      queue.state = why_uncarried(name, old) ? "left" : "held";
      queue.reason = plan.left.contains(name) ? plan.left.at(name) : "it has no shovel yet. Run start again";
      continue;
    }
    const auto found = shovels.find({name.vhost, BridgeKind::Shovel, shovel->second.name});
    const bridges::Report* report = found == shovels.end() ? nullptr : &found->second;
    if (report) {
      queue.moved = report->forwarded;
      queue.rate = report->rate;
      // What the shovel holds is still the old broker's, even if that count is older.
      if (queue.remaining) queue.remaining = std::max(*queue.remaining, report->pending);
    }
    std::tie(queue.state, queue.reason) = state_under_shovel(queue, shovel->second, report);
  }
  progress.survey = std::move(survey);
  return progress;
}

std::vector<std::string> Progress::obstacles(bool leaves_uncarried) const {
  Findings found;
  for (const auto& [name, queue] : queues) {
    const bool uncarried = queue.state == "left";
    if (queue.remaining == 0U || (uncarried && leaves_uncarried)) continue;
    std::string subject = describe(Resource::Queue, name.vhost, name.name);
    if (queue.remaining) subject += fmt::format(" ({})", *queue.remaining);
    const char* text = queue.remaining ? "messages remain" : "the old broker does not say how many messages remain";
    found.add(std::move(subject), uncarried ? fmt::format("{}, and they cannot be carried", text) : text);
  }
  for (const auto& [name, waiting] : survey.delayed) {
    if (waiting == 0U || leaves_uncarried) continue;
    found.add(describe(Resource::Exchange, name.vhost, name.name),
              waiting ? "delayed messages are not due yet" : "the old broker does not say if delayed messages remain");
  }
  for (const OldClient& client : survey.clients) {
    if (const char* reason = why_it_may_publish(client)) found.add(client.text(), reason);
  }
  return found.sentences();
}

std::vector<std::string> Progress::leftovers() const {
  Findings found;
  for (const auto& [name, queue] : queues) {
    const std::string subject = describe(Resource::Queue, name.vhost, name.name);
    if (queue.remaining != 0U) {
      found.add(subject, "its messages stay on the old broker");
    } else if (queue.state != "left" && !queue.is_on_warren) {
      found.add(subject, "it is empty, and Warren has no queue of its name");
    }
  }
  for (const auto& [name, waiting] : survey.delayed) {
    if (waiting != 0U)
      found.add(describe(Resource::Exchange, name.vhost, name.name), "its delayed messages stay on the old broker");
  }
  for (const OldClient& client : survey.clients) found.add(client.text(), "it still consumes from the old broker");

  return found.sentences();
}

bool Progress::has_traffic_since(const Progress& earlier) const {
  return survey.published > earlier.survey.published || std::ranges::any_of(queues, [&](const auto& entry) {
           const auto before = earlier.queues.find(entry.first);
           // A shovel that has restarted counts from zero again.
           const std::uint64_t moved = entry.second.moved;
           return moved > 0 && (before == earlier.queues.end() || moved != before->second.moved);
         });
}

Json Progress::to_json() const {
  Json rows = Json::array();
  std::uint64_t remaining = 0;
  std::uint64_t uncounted = 0;
  std::uint64_t moved = 0;
  for (const auto& [name, queue] : queues) {
    remaining += queue.remaining.value_or(0);
    if (!queue.remaining) ++uncounted;
    moved += queue.moved;
    rows.push_back({{"vhost", name.vhost},
                    {"name", name.name},
                    {"state", queue.state},
                    {"reason", queue.reason.empty() ? Json() : Json(queue.reason)},
                    {"remaining", queue.remaining ? Json(*queue.remaining) : Json()},
                    {"consumers", queue.consumers},
                    {"moved", queue.moved},
                    {"rate", std::llround(queue.rate)}});
  }
  Json clients = Json::array();
  for (const OldClient& client : survey.clients) {
    clients.push_back({{"name", client.name},
                       {"label", client.label},
                       {"user", client.user},
                       {"vhost", client.vhost},
                       {"protocol", client.protocol},
                       {"publishes", client.publishes ? Json(*client.publishes) : Json()},
                       {"consumers", client.consumers}});
  }
  return {{"state", stopped ? "stopped" : "running"},
          {"remaining", remaining},
          {"uncounted_queues", uncounted},
          {"moved", moved},
          {"queues", std::move(rows)},
          {"clients", std::move(clients)},
          {"obstacles", obstacles(false)}};
}

}  // namespace warren::server::migration
