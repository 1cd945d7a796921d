// The cluster as a backup and a restore see it.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace warren::cli {

struct ClusterApi {
  // Takes a path under /api and a body, and gives the answer's body. It throws unless the request succeeded.
  std::function<std::string(const std::string& method, const std::string& path, std::string body)> call;

  // Tells the operator how things stand.
  std::function<void(const std::string& line)> say;

  // Null for an empty answer.
  nlohmann::json post(const std::string& path, const nlohmann::json& body) const;

  // Posts `body` with the `queues`, in as many requests as that takes, and gives the answer of each queue.
  std::vector<nlohmann::json> ask_queues(const std::string& path, nlohmann::json body,
                                         const std::vector<nlohmann::json>& queues) const;
};

// Says when to renew the watches or holds, which the queues keep for a minute.
class RenewalClock {
 public:
  bool is_due() const { return std::chrono::steady_clock::now() - renewed_at_ >= std::chrono::seconds(15); }
  void restart() { renewed_at_ = std::chrono::steady_clock::now(); }

 private:
  std::chrono::steady_clock::time_point renewed_at_ = std::chrono::steady_clock::now();
};

// By this a node tells runs apart that overlap.
std::int64_t new_run_number();

}  // namespace warren::cli
