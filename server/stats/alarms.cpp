#include "server/stats/alarms.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/sizes.hpp"

namespace warren::server {
namespace {

constexpr const char* alarm_topic = "alarms";
constexpr Duration alarm_check_interval = 100ms;
constexpr Duration alarm_repeat_interval = 1s;
constexpr Duration alarm_report_life = 4s;

// An alarm outlasts its cause by this much, so that it does not flap.
constexpr Duration alarm_afterglow = 1s;

constexpr std::uint64_t usual_disk_free_limit = std::uint64_t{256} << 20;

}  // namespace

Alarms::Alarms(AlarmSettings settings, AlarmSources sources)
    : settings_(settings), sources_(std::move(sources)), timer_(sources_.executor) {
  const auto hear = [this](NodeId from, const std::string& reason, const NodeRpc::Answer& answer) {
    if (reason.empty()) {
      reports_.erase(from);
    } else {
      reports_[from] = {ResourceAlarm::from_text(reason), sources_.executor.now()};
    }
    answer({});
    decide();
  };
  sources_.rpc.serve(alarm_topic, sources_.executor, lifetime_.guard(hear));
  sources_.executor.post(lifetime_.guard([this] { check(); }));
}

Usage Alarms::usage() const {
  const Gauge descriptors = sources_.resources != nullptr ? sources_.resources->descriptors() : Gauge{};
  const std::scoped_lock lock(published_mutex_);
  Usage usage = published_;
  usage.open_files = descriptors.used;
  usage.open_files_limit = descriptors.total;
  return usage;
}

void Alarms::check() {
  measure();
  update_alarm(memory_, usage_.memory_bytes > usage_.memory_limit_bytes, "memory", [this] {
    return fmt::format("{} used, limit {}", text::human_size(usage_.memory_bytes),
                       text::human_size(usage_.memory_limit_bytes));
  });
  update_alarm(disk_, usage_.disk_free_bytes < usage_.disk_free_limit_bytes, "disk", [this] {
    return fmt::format("{} free, limit {}", text::human_size(usage_.disk_free_bytes),
                       text::human_size(usage_.disk_free_limit_bytes));
  });
  publish_usage();
  decide();
  tell_the_others();
  timer_.start(alarm_check_interval, [this] { check(); });
}

void Alarms::publish_usage() {
  usage_.memory_alarm = memory_.raised;
  usage_.disk_alarm = disk_.raised;
  const std::scoped_lock lock(published_mutex_);
  published_ = usage_;
}

void Alarms::measure() {
  if (Resources* resources = sources_.resources) {
    Gauge memory = resources->memory();
    usage_.memory_limit_bytes = settings_.memory_limit_bytes.value_or(memory.total / 10 * 6);
    // The allocator keeps what was freed, which alone could hold the alarm on for ever.
    if (memory.used > usage_.memory_limit_bytes && sources_.executor.now() >= released_at_ + alarm_repeat_interval) {
      released_at_ = sources_.executor.now();
      resources->release_memory();
      memory = resources->memory();
    }
    usage_.memory_bytes = memory.used;
  }
  try {
    const cluster::DiskSpace space = sources_.files.space(sources_.directory);
    usage_.disk_free_bytes = space.free_bytes;
    usage_.disk_free_limit_bytes =
        settings_.disk_free_limit_bytes.value_or(std::min(usual_disk_free_limit, space.total_bytes / 4));
  } catch (const cluster::DiskError& error) {
    log::debug("keeping the last measure of the disk: {}", error.what());
  }
}

void Alarms::update_alarm(Alarm& alarm, bool is_short, std::string_view resource,
                          const std::function<std::string()>& figures) {
  const TimePoint now = sources_.executor.now();
  if (is_short) alarm.last_short = now;
  const bool raised = is_short || (alarm.raised && now - alarm.last_short < alarm_afterglow);
  if (std::exchange(alarm.raised, raised) == raised) return;

  const std::string action = raised ? "raised" : "cleared";
  const std::string text = fmt::format("{} alarm {}: {}", resource, action, figures());
  raised ? log::warning("{}", text) : log::info("{}", text);
  sources_.on_event(action, text);
}

std::optional<ResourceAlarm> Alarms::own_alarm() const {
  if (!memory_.raised && !disk_.raised) return std::nullopt;
  return ResourceAlarm{.memory = memory_.raised, .disk = disk_.raised};
}

void Alarms::tell_the_others() {
  const std::optional<ResourceAlarm> alarm = own_alarm();
  const std::string reason(alarm ? alarm->text() : "");
  const TimePoint now = sources_.executor.now();
  if (reason == told_ && (reason.empty() || now - told_at_ < alarm_repeat_interval)) return;
  told_ = reason;
  told_at_ = now;
  const cluster::ClusterViewPtr view = sources_.view();
  for (const cluster::MemberView& member : view->members) {
    if (member.id == view->self || !member.reachable) continue;
    sources_.rpc.call(member.id, alarm_topic, reason, alarm_repeat_interval, sources_.executor, [](const auto&) {});
  }
}

void Alarms::decide() {
  std::erase_if(reports_, [this](const auto& entry) {
    const auto& [node, report] = entry;
    const bool stale = sources_.executor.now() - report.heard > alarm_report_life;
    return stale || !sources_.view()->reaches(node);
  });
  std::set<NodeId> disk_alarms;
  for (const auto& [node, report] : reports_) {
    if (report.alarm.disk) disk_alarms.insert(node);
  }
  if (std::exchange(disk_alarms_, disk_alarms) != disk_alarms && sources_.on_disk_alarms) {
    sources_.on_disk_alarms(disk_alarms);
  }

  std::optional<ResourceAlarm> blocking = own_alarm();
  if (!blocking && !reports_.empty()) blocking = reports_.begin()->second.alarm;
  if (std::exchange(blocking_, blocking) != blocking) sources_.on_change(blocking);
}

}  // namespace warren::server
