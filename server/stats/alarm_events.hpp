// Keeps the history's word on this node's alarms true. It compares the two whenever the node serves, so it also records
// a change that found no majority at the time, and the end of an alarm that a restart cleared. It lives on the
// supervision executor.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/executor.hpp"
#include "server/catalog/metadata.hpp"

namespace warren::server {

class AlarmEvents {
 public:
  AlarmEvents(Executor& executor, Metadata& metadata, const cluster::Consensus& consensus);

  // As AlarmSources::on_event gives them. The text begins with the resource.
  void on_alarm(std::string action, const std::string& text);

  // Call it when the view has changed.
  void review();

 private:
  struct State {
    std::string action;
    std::string text;
  };

  std::optional<RecordEvent> next_event(NodeId self) const;

  Executor& executor_;
  Metadata& metadata_;
  const cluster::Consensus& consensus_;
  std::map<std::string, State> states_;  // By resource.
  bool submitting_ = false;
  Timer retry_timer_;
  Lifetime lifetime_;
};

}  // namespace warren::server
