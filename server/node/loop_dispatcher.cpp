#include "server/node/loop_dispatcher.hpp"

namespace warren::server {

LoopDispatcher::LoopDispatcher(Executor& executor, LoopAddress self, cluster::DataConnections& connections,
                               const std::vector<Target>& loops)
    : self_(self), connections_(connections), loops_(loops), flush_(executor, [this] { flush(); }) {}

void LoopDispatcher::send(LoopAddress to, QueueId queue, LoopMessage::Body body) {
  if (to.node == self_.node) return pass_on(to.loop % loops_.size(), {self_, queue, std::move(body)});
  const auto encode = [&](wire::Writer& write) { write(to.loop, self_.loop, queue, body); };
  connections_.send(to.node, cluster::Lane(queue.value()), std::cref(encode));
}

void LoopDispatcher::on_frame(NodeId from, Bytes frame, std::span<const wire::Borrowed> payloads) {
  std::uint64_t to_loop = 0;
  LoopMessage loop_message{.from = {from}};
  wire::Reader read(frame, payloads);
  if (!read.read_all(to_loop, loop_message.from.loop, loop_message.queue, loop_message.body)) {
    reject(from, "a queue's frame", read.fault());
  } else if (const std::size_t loop = to_loop % loops_.size(); loop == self_.loop) {
    loops_[loop].receiver->on_message(std::move(loop_message));
  } else {
    pass_on(loop, std::move(loop_message));
  }
}

void LoopDispatcher::on_outbound_opened(NodeId peer) { loops_[self_.loop].receiver->on_connection_reset(peer); }

// A new peer connection means that messages may have been lost. It carries messages for every loop, so each loop must
// be told before it gets the next one.
void LoopDispatcher::on_inbound_opened(NodeId peer) {
  flush();
  for (std::size_t loop = 0; loop < loops_.size(); ++loop) {
    LoopReceiver* receiver = loops_[loop].receiver;
    if (loop == self_.loop) {
      receiver->on_connection_reset(peer);
    } else {
      loops_[loop].executor->post([receiver, peer] { receiver->on_connection_reset(peer); });
    }
  }
}

void LoopDispatcher::pass_on(std::size_t loop, LoopMessage loop_message) {
  waiting_.resize(loops_.size());
  waiting_[loop].push_back(std::move(loop_message));
  flush_.request();
}

void LoopDispatcher::flush() {
  // The other loops go first, in case this one's messages lead to more for them.
  for (std::size_t step = 1; step <= waiting_.size(); ++step) {
    const std::size_t loop = (self_.loop + step) % waiting_.size();
    if (waiting_[loop].empty()) continue;
    auto deliver = [receiver = loops_[loop].receiver, loop_messages = std::exchange(waiting_[loop], {})]() mutable {
      for (LoopMessage& loop_message : loop_messages) receiver->on_message(std::move(loop_message));
    };
    if (loop == self_.loop) {
      deliver();
    } else {
      loops_[loop].executor->hand_off(std::move(deliver));
    }
  }
}

}  // namespace warren::server
