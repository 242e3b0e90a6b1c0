// Compiles unchanged against Arm NN and against compat/; compare_with_armnn.sh runs the two against each other.
//   compare write FOLDER   saves each network and its results
//   compare check FOLDER   compares those results with its own, from its own network and from the saved one
#include <cmath>
#include <fstream>
#include <iostream>
#include <iterator>

#include "networks.hpp"

namespace {

bool Agree(const std::string& what, const std::vector<float>& got, const std::vector<float>& want, float tolerance) {
  bool close = got.size() == want.size() && !want.empty();
  float largest = 0;
  for (std::size_t i = 0; i < std::min(got.size(), want.size()); ++i) {
    largest = std::max(largest, std::fabs(got[i] - want[i]));
    close = close && std::fabs(got[i] - want[i]) <= tolerance;
  }
  std::cout << (close ? "ok   " : "FAIL ") << what << ": " << got.size() << " numbers differ by " << largest
            << " at most\n";
  return close;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: compare write|check FOLDER\n";
    return 2;
  }
  bool passed = true;
  for (const auto& [name, build] : networks::All()) {
    networks::Sketch sketch;
    build(sketch);
    const std::vector<float> own = networks::Run(*sketch.net, sketch);
    const std::string path = std::string(argv[2]) + "/" + name;
    if (std::string(argv[1]) == "write") {
      const std::string bytes = networks::Serialized(*sketch.net);
      std::ofstream(path + ".armnn", std::ios::binary) << bytes;
      std::ofstream results(path + ".txt");
      results.precision(9);
      std::copy(own.begin(), own.end(), std::ostream_iterator<float>(results, "\n"));
      passed &= Agree(name + ", reloaded", networks::Run(*networks::Deserialized(bytes), sketch), own, 0);
    } else {
      std::ifstream file(path + ".armnn", std::ios::binary);
      std::ifstream results(path + ".txt");
      const std::vector<float> theirs(std::istream_iterator<float>(results), {});
      const std::string bytes(std::istreambuf_iterator<char>(file), {});
      // Arm NN's reference computes quantized layers in float, so integer kernels may be one step off.
      const float tolerance = name == "quantized" ? 1 : 1e-5F;
      passed &= Agree(name + ", built here", own, theirs, tolerance);
      passed &= Agree(name + ", their file", networks::Run(*networks::Deserialized(bytes), sketch), theirs, tolerance);
    }
  }
  return passed ? 0 : 1;
}
