# The builds with sanitizers parse the large third-party headers once. The other builds do not, so they still find a
# missing include.

if(WARREN_SANITIZE AND NOT WARREN_SANITIZE MATCHES fuzzer AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")  # So that ccache can keep what uses them.
  file(CONFIGURE OUTPUT units/precompiled.cpp CONTENT "")
  add_library(precompiled OBJECT ${PROJECT_BINARY_DIR}/units/precompiled.cpp)
  target_link_libraries(precompiled PRIVATE fmt::fmt Boost::headers nlohmann_json::nlohmann_json)
  target_precompile_headers(
    precompiled PRIVATE <algorithm> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex> <ranges> <set>
    <thread> <variant> <boost/unordered/unordered_flat_map.hpp> <fmt/format.h> <nlohmann/json.hpp>)
endif()
