// Random faults under a stream of commands. WARREN_SEEDS=N runs more seeds, and WARREN_SEED=S that one alone.
#include <doctest/doctest.h>

#include <cstdlib>
#include <set>

#include "tests/unit/cluster_consensus/test_cluster.hpp"

namespace warren::test {
namespace {

class Chaos {
 public:
  explicit Chaos(std::uint64_t seed) : random_(seed), cluster_(seed % 4 == 0 ? 5 : 3, seed) {
    cluster_.found();
    names_ = cluster_.running();
  }

  void run() {
    for (int round = 0; round < 30; ++round) {
      strike(pick());
      for (int burst = 0; burst < 3; ++burst) {
        submit_through(pick());
        cluster_.time.run_for(std::chrono::microseconds(random_.below(random_.one_in(3) ? 1'000'000 : 3'000)));
        check_one_history();
      }
    }
    heal();
    cluster_.commit(pick(), "last");
    cluster_.time.run_for(2s);  // Commands from the bad times may still be on their way.
    check_one_history();
    check_answers();
  }

 private:
  const std::string& pick() { return names_[random_.below(names_.size())]; }

  void strike(const std::string& name) {
    if (!cluster_.host(name).process) return revive(name);
    cluster_.thaw(name);
    const std::vector<Task> faults{
        [&] { cluster_.kill(name); },
        [&] { cut_power(name); },
        [&] { cluster_.freeze(name); },
        [&] { cluster_.process(name).consensus.freeze(); },
        [&] { cluster_.network.isolate(name); },
        [&] { cluster_.network.cut(name, pick()); },
        [&] { cluster_.network.cut_one_way(name, pick()); },
        [&] { cluster_.network.reset(name, pick()); },
        [&] { cluster_.consensus(name).prepare_to_stop([](const Result<>&) {}); },
        [&] { wipe(name); },
        [&] { cluster_.network.mend_all(); },
        [&] { cluster_.network.mend_all(); },
        [&] { restore_all(); },
    };
    faults[random_.below(faults.size())]();
  }

  void cut_power(const std::string& name) {
    cluster_.network.cut_power(name);
    cluster_.kill(name);
    cluster_.host(name).store.cut_power();
  }

  // One at a time: a second wipe before the first is repaired could destroy a majority.
  void wipe(const std::string& name) {
    heal();
    cluster_.kill(name);
    cluster_.host(name).store.wipe();
    cluster_.start(name);
  }

  void revive(const std::string& name) {
    cluster_.network.rejoin(name);
    cluster_.start(name);
  }

  void restore_all() {
    cluster_.network.mend_all();
    for (const std::string& name : names_) {
      if (!cluster_.host(name).process) cluster_.start(name);
      cluster_.thaw(name);
    }
  }

  void heal() {
    restore_all();
    cluster_.await([&] {
      const auto whole = [&](const std::string& name) {
        return std::ranges::all_of(names_,
                                   [&](auto& other) { return cluster_.view(name)->reaches(cluster_.id(other)); });
      };
      return cluster_.serve(names_) && std::ranges::all_of(names_, whole);
    });
  }

  void submit_through(const std::string& name) {
    if (!cluster_.host(name).process) return;
    for (std::uint64_t count = 1 + random_.below(3); count > 0; --count) {
      const std::string command = std::to_string(answers_.size());
      const auto when = random_.one_in(2) ? cluster::AnswerWhen::AppliedHere : cluster::AnswerWhen::AppliedEverywhere;
      answers_.push_back(cluster_.submit(name, command, when));
    }
  }

  void check_one_history() {
    for (const std::string& name : cluster_.running()) {
      const Names& own = cluster_.commands(name);
      const auto [rest, end] = std::ranges::mismatch(own, history_);
      if (rest != own.end() && end != history_.end()) FAIL(name, " has applied another history");
      history_.insert(history_.end(), rest, own.end());
    }
  }

  void check_answers() {
    CHECK(std::set(history_.begin(), history_.end()).size() == history_.size());
    for (const std::string& name : names_) CHECK(cluster_.commands(name) == history_);
    for (std::size_t i = 0; i < answers_.size(); ++i) {
      const auto& answer = *answers_[i];
      if (answer && *answer) CHECK(history_.at(std::stoul(**answer) - 1) == std::to_string(i));
    }
  }

  Random random_;
  TestCluster cluster_;
  Names names_;
  Names history_;
  std::vector<Answer<std::string>> answers_;
};

std::uint64_t number_in_variable(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);
  return text ? std::stoull(text) : fallback;
}

}  // namespace

TEST_CASE("through random faults there is one history, with each answered command in it once") {
  const std::uint64_t only = number_in_variable("WARREN_SEED", 0);
  const std::uint64_t last = only > 0 ? only : number_in_variable("WARREN_SEEDS", 8);
  for (std::uint64_t seed = only > 0 ? only : 1; seed <= last; ++seed) {
    CAPTURE(seed);
    Chaos(seed).run();
  }
}

}  // namespace warren::test
