// A weight cache must never change a result, whatever other models have left in its folder and however that is damaged.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "fuzzer.hpp"
#include "inlay/runtime/weight_cache.hpp"
#include "support/exercise.hpp"

namespace inlay::fuzz {

/// One folder serves a whole run, so that each mutant meets the files of its relatives.
class CacheTrial {
 public:
  CacheTrial() : folder_((std::filesystem::temp_directory_path() / "inlay-fuzz-XXXXXX").string()) {
    if (mkdtemp(folder_.data()) == nullptr) {
      std::abort();
    }
    std::filesystem::create_directory(blocks());
  }
  CacheTrial(const CacheTrial&) = delete;
  CacheTrial& operator=(const CacheTrial&) = delete;
  ~CacheTrial() { std::filesystem::remove_all(folder_); }

  /// Aborts if an .inlay file gives other outputs with the cache than without.
  void check(std::span<const std::byte> file) {
    const std::string model = folder_ + "/model.inlay";
    std::ofstream(model, std::ios::binary).write(reinterpret_cast<const char*>(file.data()), std::ssize(file));
    Random random(static_cast<std::uint32_t>(detail::native::checksum(file, 0)));
    NetworkOptions options{.winograd = random() % 2 == 0, .limits = test::small_limits};
    const Random inputs = random;
    const Result<std::uint64_t> expected = outputs(model, options, inputs);
    const WeightCache cache(blocks());
    options.weight_cache = &cache;
    for (int load = 0; load < 2 && expected; ++load) {
      const Result<std::uint64_t> found = outputs(model, options, inputs);
      if (!found || *found != *expected) {
        std::abort();
      }
      damage(random);
    }
  }

 private:
  [[nodiscard]] std::string blocks() const { return folder_ + "/blocks"; }

  /// It takes a copy of the generator, so that each call has the same inputs.
  static Result<std::uint64_t> outputs(const std::string& model, const NetworkOptions& options, Random random) {
    INLAY_TRY_ASSIGN(Context context, load_network("any", model, options));
    const std::vector<Binding> declared(context.inputs().begin(), context.inputs().end());
    return test::run_on_trouble(context, declared, random);
  }

  void damage(Random& random) const {
    const std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(blocks()), {});
    for (const std::filesystem::path& file : files) {
      const std::uintmax_t place = random() % (std::filesystem::file_size(file) + 16);
      switch (random() % 16) {
        case 0: std::filesystem::resize_file(file, place); break;
        case 1: std::fstream(file).seekp(static_cast<std::streamoff>(place)).put(static_cast<char>(random())); break;
        case 2: std::filesystem::remove(file); break;
        case 3: std::filesystem::rename(file, files[random() % files.size()]); break;
        default: break;
      }
    }
  }

  std::string folder_;
};

}  // namespace inlay::fuzz
