#include "server/queue/host/set_aside.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/log.hpp"
#include "server/catalog/checks.hpp"
#include "server/catalog/metadata.hpp"
#include "server/queue/messages/markers.hpp"

namespace warren::server {

void SetAside::save(QueueId queue, const cluster::Replica& replica, cluster::IdSet ids, const std::string& reason,
                    Task done) {
  ids.erase(replica.held_by_priority()[marker_priority]);
  const std::string caption = fmt::format("{}, discarded because {}", name_of(queue), reason);
  const auto tell = [this, caption, done = std::move(done)](const cluster::SetAsideReport& report) {
    if (report.saved + report.without_room > 0) {
      std::string text = fmt::format("{} set aside {} messages of {}.", context_.view->name_of(context_.view->self),
                                     report.saved, caption);
      if (report.saved > 0) text += fmt::format(" To read them, run 'warren salvage {}' there.", report.file);
      if (report.without_room > 0) text += fmt::format(" {} more found no room and are lost.", report.without_room);
      log::warning("{}", text);
      record(text);
    }
    done();
  };
  store_.set_aside(queue, std::move(ids), caption, lifetime_.guard(tell));
}

std::string SetAside::name_of(QueueId queue) const {
  const QueuePtr known = context_.metadata.read()->queue(queue);
  return known ? describe(Resource::Queue, known->vhost, known->name) : fmt::format("queue number {}", queue.value());
}

// A command that fails may have taken effect, so the event may appear twice.
void SetAside::record(const std::string& text) {
  const Task again = lifetime_.guard([this, text] { record(text); });
  context_.metadata.submit(RecordEvent{EventKind::InSync, "set_aside", context_.view->self, text}, context_.executor,
                           lifetime_.guard([this, again](const Result<Outcome>& outcome) {
                             if (outcome || outcome.error().code != ErrorCode::Unavailable) return;
                             context_.executor.start_timer(context_.executor.now() + 1s, again);
                           }));
}

}  // namespace warren::server
