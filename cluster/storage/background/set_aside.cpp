#include "cluster/storage/background/set_aside.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.hpp"

namespace warren::cluster {
namespace {

constexpr std::string_view set_aside_prefix = "set-aside-";
constexpr std::uint64_t set_aside_page_messages = 4096;
constexpr std::size_t set_aside_page_bytes = std::size_t{1} << 20;
constexpr Duration set_aside_retry_delay = 1s;

// The files take at most a quarter of the disk, and leave more free than the disk alarm asks for by default.
std::uint64_t room_to_set_aside(DiskSpace space, std::uint64_t used_bytes) {
  constexpr std::uint64_t gibibyte = std::uint64_t{1} << 30;
  const auto left_of = [](std::uint64_t all, std::uint64_t taken) { return all - std::min(all, taken); };
  if (space.total_bytes == 0) return left_of(gibibyte, used_bytes);  // Some file systems do not know their size.
  return std::min(left_of(space.total_bytes / 4, used_bytes),
                  left_of(space.free_bytes, std::min(gibibyte / 2, space.total_bytes / 3)));
}

}  // namespace

std::vector<std::uint64_t> list_set_aside(FileSystem& system, const std::string& directory) {
  return list_numbered(system, directory, set_aside_prefix);
}

std::string set_aside_path(const std::string& directory, std::uint64_t number) {
  return fmt::format("{}/{}{}", directory, set_aside_prefix, number);
}

SetAsideWriter::SetAsideWriter(Executor& executor, FileSystem& system, std::string directory,
                               BackgroundStore& background_store, std::uint64_t seed)
    : executor_(executor),
      system_(system),
      directory_(std::move(directory)),
      background_store_(background_store),
      random_(seed),
      begin_timer_(executor) {}

void SetAsideWriter::submit(Request request) {
  executor_.post(lifetime_.guard([this, request = std::move(request)]() mutable {
    requests_.push_back(std::move(request));
    if (requests_.size() == 1) begin_after({});
  }));
}

// The messages are discarded once the request is done, so only a lack of room may end it early.
void SetAsideWriter::guarded(const Task& step) {
  try {
    step();
  } catch (const DiskError& error) {
    log::error("could not set messages aside: {}", error.what());
    if (error.lacks_room()) return finish();
    begin_after(set_aside_retry_delay);
  }
}

void SetAsideWriter::begin_after(Duration delay) {
  begin_timer_.start(delay, [this] { guarded([this] { begin(); }); });
}

void SetAsideWriter::begin() {
  if (attempt_.file) system_.remove(set_aside_path(directory_, attempt_.number));
  attempt_ = {.number = 1};
  std::uint64_t used_bytes = 0;
  for (const std::uint64_t number : list_set_aside(system_, directory_)) {
    if (const auto file = system_.open(set_aside_path(directory_, number))) used_bytes += file->size();
    attempt_.number = number + 1;
  }
  attempt_.room_bytes = room_to_set_aside(system_.space(directory_), used_bytes);
  read_page();
}

void SetAsideWriter::read_page() {
  const Request& request = requests_.front();
  const IdRanges ids = request.ids.ranges(attempt_.done_through, set_aside_page_messages);
  if (ids.empty()) return finish();
  const auto take = [this, last_asked = ids.back().last()](const Messages& page) {
    if (!page.empty()) return guarded([&] { write_page(page); });
    attempt_.done_through = last_asked;
    read_page();
  };
  background_store_.read(request.queue, ids, set_aside_page_bytes, lifetime_.guard(take));
}

void SetAsideWriter::write_page(const Messages& page) {
  if (!attempt_.file && std::ranges::any_of(page, &Message::persistent)) create_file();
  if (!attempt_.file) {
    attempt_.done_through = page.back().id;
    return read_page();
  }

  Buffer buffer;
  RecordWriter out(*attempt_.file, attempt_.salt, attempt_.file_bytes, buffer, progress_);
  MessageId through = attempt_.done_through;
  std::uint64_t saved = 0;
  for (const Message& message : page) {
    if (message.persistent) {
      if (out.offset() + record_bytes(message) > attempt_.room_bytes) break;
      out.add(requests_.front().queue, message);
      ++saved;
    }
    through = message.id;
  }
  out.flush();
  attempt_.file->sync();
  attempt_.file_bytes = out.offset();
  attempt_.done_through = through;
  attempt_.saved += saved;
  through == page.back().id ? read_page() : finish();
}

// The label has the salt, so that the file can be read without its store. The caption is a message of no queue.
void SetAsideWriter::create_file() {
  attempt_.file = system_.create(set_aside_path(directory_, attempt_.number));
  system_.sync_directory(directory_);
  attempt_.salt = random_.id<Salt>();

  Buffer buffer;
  RecordWriter label(*attempt_.file, Salt(), 0, buffer, progress_);
  label.add({}, Label{.secret = attempt_.salt.value()});
  label.flush();
  RecordWriter caption(*attempt_.file, attempt_.salt, Label::bytes, buffer, progress_);
  caption.add({}, Message{.enqueued_at = executor_.wall_time(), .payload = Bytes::copy_of(requests_.front().caption)});
  caption.flush();
  attempt_.file_bytes = caption.offset();
}

void SetAsideWriter::finish() {
  const Request request = std::move(requests_.front());
  requests_.pop_front();
  const Attempt attempt = std::exchange(attempt_, {});
  if (attempt.file && attempt.saved == 0) {
    try {
      system_.remove(set_aside_path(directory_, attempt.number));
    } catch (const DiskError& error) {
      log::warning("an empty set-aside file stays: {}", error.what());
    }
  }
  request.done({.file = attempt.saved > 0 ? attempt.number : 0,
                .saved = attempt.saved,
                .without_room = request.ids.count_between(attempt.done_through.next(), highest_id)});
  if (!requests_.empty()) begin_after({});
}

std::optional<SetAsideReader> SetAsideReader::open(FileSystem& system, const std::string& path) {
  auto file = system.open(path);
  const auto label = file ? read_label(*file) : std::nullopt;
  if (!label) return std::nullopt;
  return SetAsideReader(std::move(file), Salt(label->secret));
}

SetAsideReader::SetAsideReader(std::unique_ptr<File> file, Salt salt)
    : file_(std::move(file)), scanner_(*file_, salt, Label::bytes, file_->size()), ahead_(scanner_.next()) {
  const Message* caption = ahead_ && !ahead_->queue ? ahead_->message() : nullptr;
  if (caption == nullptr) return;
  caption_ = caption->payload.view();
  time_ = caption->enqueued_at;
  read_to_ = ahead_->end;
  ahead_ = scanner_.next();
}

std::optional<Message> SetAsideReader::next() {
  while (const auto record = std::exchange(ahead_, scanner_.next())) {
    if (record->message() == nullptr) continue;
    unreadable_bytes_ += record->offset - std::exchange(read_to_, record->end);
    return *record->message();
  }
  const std::uint64_t end = std::max(read_to_, file_->size());
  unreadable_bytes_ += end - std::exchange(read_to_, end);
  return std::nullopt;
}

}  // namespace warren::cluster
