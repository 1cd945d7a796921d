// Looks at the messages that a previewed move would take up, and routes each as the move would.
#pragma once

#include <functional>

#include "server/catalog/move_job.hpp"
#include "server/preview/change.hpp"
#include "web/context.hpp"

namespace warren::web {

// It only browses, so it takes the real node's context. The survey is left incomplete if the queue is long or does not
// answer, and if its length alone tells what the move would do. `done` runs on the management executor.
void survey_move(Context& context, const Caller& caller, const server::MoveJobPtr& job,
                 const std::function<void(server::MoveSurvey)>& done);

}  // namespace warren::web
