// A queue's account of its messages, in the words that the API and the metrics share.
#pragma once

#include <array>

#include "server/queue/queue_report.hpp"
#include "web/request.hpp"

namespace warren::web {

struct NamedCause {
  const char* name = nullptr;
  server::ExitCause cause{};
  bool dies = false;  // Such a message is dead-lettered if it can be, and otherwise dropped.
};

inline constexpr std::array<NamedCause, 9> exit_causes = {{
    {"acknowledged", server::ExitCause::Acknowledged},
    {"moved", server::ExitCause::Moved},
    {"purged", server::ExitCause::Purged},
    {"duplicate", server::ExitCause::Duplicate},
    {"expired", server::ExitCause::Expired, true},
    {"over_limit", server::ExitCause::OverLimit, true},
    {"rejected", server::ExitCause::Rejected, true},
    {"delivery_limit", server::ExitCause::DeliveryLimit, true},
    {"refused", server::ExitCause::Refused, true},
}};

// Null if the report has no account, as at feature level 1.
Json describe_account(const server::QueueReport& report);

}  // namespace warren::web
