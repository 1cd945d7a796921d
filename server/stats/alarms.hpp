// Blocks publishers on every node while any node is short of memory or disk. A node repeats its alarms to the others,
// which forget them when it falls silent. It lives on the supervision executor.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/executor.hpp"
#include "cluster/consensus/cluster_view.hpp"
#include "cluster/storage/files/file_system.hpp"
#include "server/queue/node_rpc.hpp"
#include "server/session/resource_alarm.hpp"
#include "server/stats/alarm_settings.hpp"
#include "server/stats/resources.hpp"
#include "server/stats/usage.hpp"

namespace warren::server {

struct AlarmSources {
  Executor& executor;
  NodeRpc& rpc;
  std::function<cluster::ClusterViewPtr()> view;
  Resources* resources = nullptr;  // Without it memory is not watched, as in a simulation.
  cluster::FileSystem& files;
  std::string directory;

  // With the alarm when publishers are to be blocked, and with nothing when they may go on.
  std::function<void(std::optional<ResourceAlarm>)> on_change;

  // One of this node's own alarms was "raised" or "cleared".
  std::function<void(std::string action, std::string text)> on_event;

  // The other nodes whose disk alarm is raised, whenever that changes. It may be empty.
  std::function<void(std::set<NodeId>)> on_disk_alarms;
};

class Alarms {
 public:
  // Make it before the node starts.
  Alarms(AlarmSettings settings, AlarmSources sources);

  // Any thread may call this.
  Usage usage() const;

 private:
  struct Alarm {
    bool raised = false;
    TimePoint last_short;
  };
  struct Report {
    ResourceAlarm alarm;
    TimePoint heard;
  };

  void check();
  void measure();
  void publish_usage();
  void update_alarm(Alarm& alarm, bool is_short, std::string_view resource,
                    const std::function<std::string()>& figures);
  std::optional<ResourceAlarm> own_alarm() const;
  void tell_the_others();
  void decide();

  AlarmSettings settings_;
  AlarmSources sources_;
  Usage usage_;
  mutable std::mutex published_mutex_;
  Usage published_;  // As of the last check.
  Alarm memory_;
  Alarm disk_;
  std::map<NodeId, Report> reports_;
  std::set<NodeId> disk_alarms_;
  std::string told_;
  TimePoint told_at_;
  TimePoint released_at_;
  std::optional<ResourceAlarm> blocking_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace warren::server
