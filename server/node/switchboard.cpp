#include "server/node/switchboard.hpp"

namespace warren::server {

Switchboard::Switchboard(Executor& executor, LoopAddress self, cluster::DataLinks& links,
                         const std::vector<Extension>& loops)
    : self_(self), links_(links), loops_(loops), flush_(executor, [this] { flush(); }) {}

void Switchboard::send(LoopAddress to, QueueId queue, Parcel::Body body) {
  if (to.node == self_.node) return pass_on(to.loop % loops_.size(), {self_, queue, std::move(body)});
  const auto encode = [&](wire::Writer& write) { write(to.loop, self_.loop, queue, body); };
  links_.send(to.node, std::cref(encode));
}

void Switchboard::on_frame(NodeId from, Bytes frame) {
  std::uint64_t to_loop = 0;
  Parcel parcel{.from = {from}};
  wire::Reader read(frame);
  if (!read.read_all(to_loop, parcel.from.loop, parcel.queue, parcel.body)) {
    reject(from, "a queue's frame", read.fault());
  } else if (const std::size_t loop = to_loop % loops_.size(); loop == self_.loop) {
    loops_[loop].addressee->on_parcel(std::move(parcel));
  } else {
    pass_on(loop, std::move(parcel));
  }
}

void Switchboard::on_outbound_opened(NodeId peer) { loops_[self_.loop].addressee->on_link_reset(peer); }

// The connection carries parcels for every loop, and each must hear of the gap before it gets the next one.
void Switchboard::on_inbound_opened(NodeId peer) {
  flush();
  for (std::size_t loop = 0; loop < loops_.size(); ++loop) {
    Addressee* addressee = loops_[loop].addressee;
    if (loop == self_.loop) {
      addressee->on_link_reset(peer);
    } else {
      loops_[loop].executor->post([addressee, peer] { addressee->on_link_reset(peer); });
    }
  }
}

void Switchboard::pass_on(std::size_t loop, Parcel parcel) {
  waiting_.resize(loops_.size());
  waiting_[loop].push_back(std::move(parcel));
  flush_.request();
}

void Switchboard::flush() {
  // The other loops go first, so that they work while this one does.
  for (std::size_t step = 1; step <= waiting_.size(); ++step) {
    const std::size_t loop = (self_.loop + step) % waiting_.size();
    if (waiting_[loop].empty()) continue;
    auto deliver = [addressee = loops_[loop].addressee, parcels = std::exchange(waiting_[loop], {})]() mutable {
      for (Parcel& parcel : parcels) addressee->on_parcel(std::move(parcel));
    };
    if (loop == self_.loop) {
      deliver();
    } else {
      loops_[loop].executor->post(std::move(deliver));
    }
  }
}

}  // namespace warren::server
