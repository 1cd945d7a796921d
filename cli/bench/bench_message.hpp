// The frames of a publish, encoded once. For each message only the bytes that differ are rewritten, which leaves the
// processor to the broker.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.hpp"
#include "cli/bench/bench_plan.hpp"

namespace warren::cli {

struct BenchStamp {
  std::uint64_t number = 0;
  std::int64_t sent_ns = 0;
};
static_assert(sizeof(BenchStamp) == BenchPlan::stamp_bytes);

class BenchMessage {
 public:
  // Varied messages go through this exchange, with routing keys that begin with their queue's name and a dot.
  static constexpr std::string_view varied_exchange = "amq.topic";

  void encode(const BenchPlan& plan, const std::string& queue, std::uint32_t frame_max_bytes);

  // Valid until the next call.
  std::string_view stamped(const BenchStamp& stamp);

 private:
  Buffer frames_;
  std::size_t stamp_offset_ = 0;
  std::vector<std::size_t> id_offsets_;
};

}  // namespace warren::cli
