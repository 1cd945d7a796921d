// Combines the disk errors that the store's threads report into one status. Any thread may call.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/executor.hpp"
#include "cluster/storage/disk_trouble.hpp"
#include "cluster/storage/files/records.hpp"

namespace warren::cluster {

class DiskHealth {
 public:
  enum class Part : std::uint8_t { Journal, Reading, Tidying, Scrubbing, Loop };
  struct Source {
    Part part;
    std::size_t loop = 0;
    auto operator<=>(const Source&) const = default;
  };
  using Callback = std::function<void(std::optional<DiskTrouble>)>;

  DiskHealth(Executor& executor, Callback on_trouble) : executor_(executor), on_trouble_(std::move(on_trouble)) {}

  void complain(Source source, DiskTrouble trouble);
  void complain(Source source, const DiskError& error) { complain(source, {error.what(), error.lacks_room()}); }
  void withdraw(Source source);
  std::optional<std::string> complaint(Source source) const;
  DiskProgress& progress() { return progress_; }

 private:
  void announce();

  Executor& executor_;
  Callback on_trouble_;
  mutable std::mutex mutex_;
  std::map<Source, DiskTrouble> complaints_;
  std::optional<DiskTrouble> announced_;
  DiskProgress progress_ = 0;
  Lifetime lifetime_;
};

}  // namespace warren::cluster
