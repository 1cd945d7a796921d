#include "cli/backup/cluster_api.hpp"

#include <algorithm>
#include <random>
#include <stdexcept>
#include <utility>

namespace warren::cli {

nlohmann::json ClusterApi::post(const std::string& path, const nlohmann::json& body) const {
  const std::string answer = call("POST", path, body.dump());
  return answer.empty() ? nlohmann::json() : nlohmann::json::parse(answer);
}

std::vector<nlohmann::json> ClusterApi::ask_queues(const std::string& path, nlohmann::json body,
                                                   const std::vector<nlohmann::json>& queues) const {
  constexpr std::ptrdiff_t queues_per_request = 250;
  std::vector<nlohmann::json> answers;
  for (auto next = queues.begin(); next != queues.end();) {
    const auto end = next + std::min(queues_per_request, queues.end() - next);
    body["queues"] = nlohmann::json::array_t(next, end);
    next = end;
    for (nlohmann::json& answer : post(path, body)) answers.push_back(std::move(answer));
  }
  if (answers.size() != queues.size()) throw std::runtime_error("the node did not answer for every queue");
  return answers;
}

std::int64_t new_run_number() {
  std::random_device source;
  return std::uniform_int_distribution<std::int64_t>(1, std::int64_t{1} << 52)(source);
}

}  // namespace warren::cli
