#include "server/queue/master/successor_note.hpp"

#include <utility>

#include "base/log.hpp"
#include "base/wire.hpp"
#include "server/catalog/checks.hpp"

namespace warren::server {

SuccessorNote SuccessorNote::read(std::string_view encoded, const Queue& queue) {
  if (encoded.empty()) return {};
  auto note = wire::parse<SuccessorNote>(encoded);
  if (note) return *std::move(note);
  log::error("{}: cannot read the last master's note, so messages that consumers hold may be delivered again: {}",
             describe(Resource::Queue, queue.vhost, queue.name), note.error().message);
  return {};
}

}  // namespace warren::server
