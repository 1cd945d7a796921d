// The proxies whose word is taken for who a client is.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "base/network.hpp"

namespace warren {

class TrustedProxies {
 public:
  // One address, or a range such as 10.0.0.0/8 or fd00::/8.
  Result<> add(std::string_view range);

  bool empty() const { return ranges_.empty(); }
  bool includes(std::string_view host) const;

  // The client behind `peer`, going by the value of X-Forwarded-For. Each proxy appends the address that called it, and
  // a client can write what it likes before that. So the list is believed from its end, for as long as it names
  // proxies.
  StreamInfo client_behind(StreamInfo peer, std::string_view forwarded_for) const;

 private:
  // IPv4 is kept in its IPv6 form, ::ffff:a.b.c.d.
  struct Range {
    std::array<unsigned char, 16> network;
    unsigned short prefix_bits;
  };

  std::vector<Range> ranges_;
};

}  // namespace warren
