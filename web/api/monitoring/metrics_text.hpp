// Prometheus's text format.
#pragma once

#include <fmt/format.h>

#include <deque>
#include <functional>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>

namespace warren::web {

class MetricsText {
 public:
  // A name that ends in _total is a counter's.
  void family(std::string_view name, std::string_view help) {
    name_ = name;
    fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                   name.ends_with("_total") ? "counter" : "gauge");
  }
  void sample(std::string_view labels, auto value) {
    fmt::format_to(std::back_inserter(text_), "{}{} {}\n", name_, labels, value);
  }
  void single(std::string_view name, std::string_view help, auto value) {
    family(name, help);
    sample("", +value);
  }
  // Has `write` add the present family's samples for each of `count` things, but only once the text is read that far.
  using WriteSamples = std::function<void(MetricsText& out, std::size_t index)>;
  void samples_later(std::size_t count, WriteSamples write);

  // For a BodySource.
  bool read_piece(std::string& out);

 private:
  struct Later {
    std::string text_before;
    std::string_view name;
    std::size_t count = 0;
    WriteSamples write;
    std::size_t next = 0;
  };

  std::deque<Later> later_;
  std::string text_;
  std::string_view name_;
};

// With its quotes.
std::string label_value(std::string_view name);

}  // namespace warren::web
