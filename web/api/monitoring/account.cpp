#include "web/api/monitoring/account.hpp"

#include <nlohmann/json.hpp>

namespace warren::web {

Json describe_account(const server::QueueReport& report) {
  if (!report.account) return nullptr;
  const server::QueueAccount& account = *report.account;
  Json item;
  item["since"] = account.began.time_since_epoch().count();
  item["came"] = {{"inherited", account.inherited}, {"received", account.received}};
  item["here"] = {{"ready", report.ready - account.retrying},
                  {"retrying", account.retrying},
                  {"unacknowledged", report.unacknowledged},
                  {"arriving", account.arriving},
                  {"leaving", account.leaving}};
  for (const auto& [name, cause, dies] : exit_causes) {
    item["left"][name] = account.left_by(cause);
    if (!dies) continue;
    item["dead_lettered"][name] = account.left_by(server::QueueExit{cause, true});
    item["dropped"][name] = account.left_by(server::QueueExit{cause, false});
  }
  return item;
}

}  // namespace warren::web
