// Prometheus's text format.
#pragma once

#include <fmt/format.h>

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
  std::string take() { return std::move(text_); }

 private:
  std::string text_;
  std::string_view name_;
};

// With its quotes.
std::string label_value(std::string_view name);

}  // namespace warren::web
