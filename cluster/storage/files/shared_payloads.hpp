// Reads the payloads that references point to. Each is checked by the checksum in its reference, so damage to it shows
// in every queue that shares it, and damage to the rest of the record around it in none but that record's own.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "cluster/storage/files/records.hpp"

namespace warren::cluster {

enum class ReadFrom { Anywhere, Disk };

// A payload for each place, which is empty if it is damaged. Neighbours are fetched by one read.
std::vector<Bytes> read_payloads(File& file, std::span<const PayloadPlace> places, ReadFrom from = ReadFrom::Anywhere);

std::vector<PayloadPlace> referenced_places(const FoundMessages& found);

// Tells which payloads of one file are sound, and reads each once however many queues share it.
class PayloadChecker {
 public:
  explicit PayloadChecker(ReadFrom from = ReadFrom::Anywhere) : from_(from) {}

  // Reads those that it has not read yet. This spares is_sound() a read for each.
  void check(File& file, std::vector<PayloadPlace> places);
  bool is_sound(File& file, const PayloadPlace& place);

  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  ReadFrom from_;
  std::map<PayloadPlace, bool> sound_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace warren::cluster
