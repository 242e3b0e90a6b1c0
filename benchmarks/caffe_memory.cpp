// The peak memory of parsing a large caffemodel: all of it, and only its first layers.
//   benchmark_caffe_memory SCRATCH_FILE
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <inlay/formats/caffe.hpp>

namespace {

using inlay::detail::format;

constexpr std::size_t width = 2048;
constexpr int layer_count = 30;

std::string varint(std::uint64_t number) {
  std::string text;
  inlay::detail::caffe::append_varint(text, number);
  return text;
}

std::string number_field(std::uint64_t field, std::uint64_t number) { return varint(field << 3) + varint(number); }

std::string sized_field(std::uint64_t field, const std::string& payload) {
  return varint(field << 3 | 2) + varint(payload.size()) + payload;
}

/// A chain of square InnerProduct layers, whose blobs are named 0, 1, 2, ...
void write_model(const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << sized_field(1, "chain") << sized_field(3, "0") << sized_field(8, sized_field(1, varint(1) + varint(width)));
  const std::string blob = sized_field(7, sized_field(1, varint(width) + varint(width))) +
                           sized_field(5, std::string(width * width * sizeof(float), '\x3a'));
  const std::string settings = sized_field(117, number_field(1, width) + number_field(2, 0));
  for (int i = 1; i <= layer_count; ++i) {
    file << sized_field(100, format("{}{}{}{}{}{}", sized_field(1, format("fc{}", i)), sized_field(2, "InnerProduct"),
                                    sized_field(3, format("{}", i - 1)), sized_field(4, format("{}", i)),
                                    sized_field(7, blob), settings));
  }
}

/// Returns the peak resident bytes of a process that does nothing but `work`.
template <class Work>
double in_own_process(Work work) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    work();
    std::exit(0);
  }
  int status = 0;
  rusage usage{};
  if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0) {
    std::exit(1);
  }
  return 1024.0 * static_cast<double>(usage.ru_maxrss);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || std::filesystem::exists(argv[1])) {
    std::fprintf(stderr, "usage: %s SCRATCH_FILE (a new file, which takes 500 MB until the end)\n", argv[0]);
    return 2;
  }
  const std::string path = argv[1];
  in_own_process([&] { write_model(path); });
  const auto size = static_cast<double>(std::filesystem::file_size(path));
  std::printf("the file has %.1f MB\n", size / 1e6);
  for (const int layers : {layer_count, 2}) {
    const auto start = std::chrono::steady_clock::now();
    const double peak = in_own_process([&] { inlay::load_caffe(path, {.outputs = {format("{}", layers)}}).value(); });
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::printf("%2d layers: peak %.1f MB, %.2f times the file, in %.2f s\n", layers, peak / 1e6, peak / size,
                time.count());
  }
  std::filesystem::remove(path);
}
