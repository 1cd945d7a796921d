#include "server/session/reports.hpp"

namespace warren::server::session {

MessageCounters& MessageCounters::operator+=(const MessageCounters& other) {
  published += other.published;
  confirmed += other.confirmed;
  returned += other.returned;
  dropped += other.dropped;
  delivered += other.delivered;
  delivered_no_ack += other.delivered_no_ack;
  fetched += other.fetched;
  fetched_no_ack += other.fetched_no_ack;
  fetched_empty += other.fetched_empty;
  acknowledged += other.acknowledged;
  redelivered += other.redelivered;
  return *this;
}

}  // namespace warren::server::session
