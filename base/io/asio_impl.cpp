// Asio's own source, compiled once.
#include <boost/asio/impl/src.hpp>
