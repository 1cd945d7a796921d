// A backup goes in rounds of three steps: watch every queue, mark every queue, and read each up to its mark.
// server/queue/messages/backup_source.hpp has the reasons. One round is enough unless a watch is lost.
#include "cli/backup/backup.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <stdexcept>
#include <thread>
#include <utility>

#include "base/time.hpp"
#include "cli/backup/contents.hpp"

namespace warren::cli {
namespace {

// The pauses between these outlast the watches of a backup that was killed, which may have used up a node's budget.
constexpr int most_backup_rounds = 12;

class BackupRun {
 public:
  BackupRun(const ClusterApi& api, const std::filesystem::path& file, const std::string& vhost)
      : api_(api), archive_(file), contents_{.vhost = vhost} {}

  BackupSummary run();

 private:
  struct Source {
    std::uint64_t id = 0;
    SavedQueue saved;
    bool forwards = false;  // It has a dead-letter exchange, or is a delayed exchange.
    std::string after;
    std::string mark;
    std::uint64_t pages = 0;
    bool finished = false;
    bool deleted = false;
  };

  void run_round();
  void list_queues(bool with_definitions);
  std::vector<std::pair<Source*, nlohmann::json>> ask_unfinished(const std::string& step);
  void read_page(Source& source);
  bool take_progress(Source& source, const nlohmann::json& progress);
  void note_deletion(Source& source);

  const ClusterApi& api_;
  ArchiveWriter archive_;
  BackupContents contents_;
  const std::int64_t number_ = new_run_number();
  std::map<std::uint64_t, Source> sources_;  // By id.
  RenewalClock renewal_;
  std::string unwatched_;  // A queue whose watch was lost in this round.
  std::uint64_t messages_read_ = 0;
  std::uint64_t left_out_ = 0;
  std::vector<std::string> warnings_;
};

BackupSummary BackupRun::run() {
  api_.post("backup", {{"vhost", contents_.vhost}});
  run_round();
  for (int round = 1; !unwatched_.empty(); ++round) {
    if (round == most_backup_rounds) {
      throw std::runtime_error(
          fmt::format("{} keeps changing its master, or passes messages on faster than they can be read", unwatched_));
    }
    api_.say(fmt::format("Messages may have left {} unseen. Reading what the queues have gained since.", unwatched_));
    std::this_thread::sleep_for((round - 1) * 1500ms);
    run_round();
  }

  if (left_out_ > 0) {
    warnings_.push_back(fmt::format("durable queues with names that the server chose are left out: {}", left_out_));
  }
  for (const auto& [id, source] : sources_) contents_.queues[std::to_string(id)] = source.saved;
  if (!contents_.vhost.empty()) contents_.narrow_to(contents_.vhost);
  contents_.write_to(archive_);
  return {contents_.time, contents_.vhost, sources_.size(), contents_.messages(), archive_.commit(), warnings_};
}

void BackupRun::run_round() {
  unwatched_.clear();
  renewal_.restart();
  list_queues(false);
  ask_unfinished("watches");

  // This is the moment that the backup is of. Queues may have come since the first list, and taken messages.
  contents_.time = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  list_queues(true);
  for (const auto& [source, progress] : ask_unfinished("marks")) {
    if (!take_progress(*source, progress)) continue;
    progress.at("through").get_to(source->mark);
    if (source->finished) source->after = source->mark;
  }
  for (auto& [id, source] : sources_) {
    while (!source.finished) read_page(source);
  }
}

void BackupRun::list_queues(bool with_definitions) {
  auto outline = api_.post("backup/outline", {{"vhost", contents_.vhost}, {"definitions", with_definitions}});
  contents_.definitions = std::move(outline.at("definitions"));
  outline.at("left_out").get_to(left_out_);
  auto earlier = std::exchange(sources_, {});
  for (nlohmann::json& queue : outline.at("queues")) {
    const auto id = queue.at("id").get<std::uint64_t>();
    Source& source = sources_[id];
    if (const auto known = earlier.extract(id)) source = known.mapped();
    queue["messages"] = source.saved.messages;
    queue.get_to(source.saved);
    queue.at("forwards").get_to(source.forwards);
    source.id = id;
    source.finished = false;
  }
  for (auto& [id, source] : earlier) note_deletion(source);
}

auto BackupRun::ask_unfinished(const std::string& step) -> std::vector<std::pair<Source*, nlohmann::json>> {
  std::vector<std::pair<Source*, nlohmann::json>> asked;
  std::vector<nlohmann::json> queues;
  for (auto& [id, source] : sources_) {
    if (source.finished) continue;
    asked.emplace_back(&source, nullptr);
    queues.push_back({{"id", id}, {"after", source.after}});
  }
  auto answers = api_.ask_queues("backup/" + step, {{"backup", number_}}, queues);
  for (std::size_t i = 0; i < asked.size(); ++i) asked[i].second = std::move(answers[i]);
  return asked;
}

void BackupRun::read_page(Source& source) {
  if (renewal_.is_due()) {
    api_.say(fmt::format("Messages read: {}", messages_read_));
    ask_unfinished("renewals");
    renewal_.restart();
  }
  const nlohmann::json request = {
      {"backup", number_}, {"id", source.id}, {"after", source.after}, {"mark", source.mark}};
  const std::string answer = api_.call("POST", "backup/messages", request.dump());
  const std::size_t line_end = answer.find('\n');
  const auto progress = nlohmann::json::parse(answer.substr(0, line_end));
  if (!take_progress(source, progress)) return;
  progress.at("through").get_to(source.after);

  // Whatever a restore would refuse is better found now.
  const std::string_view records = std::string_view(answer).substr(line_end + 1);
  const auto count = count_records(records);
  if (!count || progress.at("messages").get<std::uint64_t>() != *count) {
    throw std::runtime_error(fmt::format("a page of {} arrived damaged", source.saved.description()));
  }
  if (*count == 0) return;
  archive_.add(page_name(std::to_string(source.id), ++source.pages), records);
  source.saved.messages += *count;
  messages_read_ += *count;
}

// False if the queue has been deleted.
bool BackupRun::take_progress(Source& source, const nlohmann::json& progress) {
  if (progress.value("deleted", false)) {
    if (source.forwards || progress.at("moved").get<bool>()) unwatched_ = source.saved.description();
    note_deletion(source);
    return false;
  }
  if (!progress.at("watched").get<bool>()) unwatched_ = source.saved.description();
  progress.at("finished").get_to(source.finished);
  return true;
}

// A part of a queue would pass for the whole, so the pages that have been written of it no longer count.
void BackupRun::note_deletion(Source& source) {
  const bool had_messages = source.saved.messages > 0 || source.after != source.mark;
  if (!std::exchange(source.deleted, true) && had_messages) {
    warnings_.push_back(source.saved.description() + " was deleted meanwhile, so its messages are left out");
  }
  source.saved.messages = 0;
  source.finished = true;
}

}  // namespace

BackupSummary write_backup(const ClusterApi& api, const std::filesystem::path& file, const std::string& vhost) {
  return BackupRun(api, file, vhost).run();
}

}  // namespace warren::cli
