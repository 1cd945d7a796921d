#include "server/node/startup.hpp"

#include "base/log.hpp"

namespace warren::server {

Startup::Startup(const NodeConfig& config, const NodeDrivers& drivers, Metadata& metadata,
                 const cluster::Consensus& consensus)
    : config_(config), drivers_(drivers), metadata_(metadata), consensus_(consensus) {}

void Startup::advance() {
  if (busy_ || finished_) return;
  const bool seeded = metadata_.read()->seeded;
  if (!seeded && !seed_) return prepare_seed();
  if (consensus_.view()->service != cluster::Service::Serving) return;

  if (!seeded) {
    busy_ = true;
    metadata_.submit(*seed_, drivers_.management, [this](const Result<Outcome>& outcome) {
      if (outcome || outcome.error().code == ErrorCode::Unavailable) return carry_on();
      drivers_.on_fatal({outcome.error().code, "cannot make the first administrator: " + outcome.error().message});
    });
  } else if (!steps_.empty()) {
    busy_ = true;
    const Step step = std::move(steps_.front());
    steps_.pop_front();
    step([this] { carry_on(); });
  } else {
    finished_ = true;
    log::info("{} is ready", config_.cluster.name);
  }
}

// Hashes the first administrator's password, which is slow, while the cluster is still being founded.
void Startup::prepare_seed() {
  busy_ = true;
  drivers_.hashing.post([this] {
    const Credentials guest{"guest", "guest"};
    const Credentials& login = config_.first_administrator ? *config_.first_administrator : guest;
    const bool well_known = login.password == guest.password;
    const HashSettings hashing = well_known ? HashSettings{HashAlgorithm::Sha256} : config_.hashing;
    Seed seed{.user = login.user,
              .password = hash_password(login.password, hashing, drivers_.random_bytes),
              .loopback_only = !config_.first_administrator,
              .default_password = well_known};
    drivers_.management.post([this, seed = std::move(seed)] {
      seed_ = seed;
      carry_on();
    });
  });
}

void Startup::carry_on() {
  busy_ = false;
  advance();
}

}  // namespace warren::server
