// A file that rebuilds quickly, and whose model runs at full speed even when it is not optimised itself:
//   g++ -std=c++20 -march=native -I include -O2 -c examples/compile_once/net.cpp
//   g++ -std=c++20 -march=native -I include -g examples/compile_once/main.cpp net.o
// Give both the same -march, which decides what CpuNative is.
#include <cstdio>

#include "net.hpp"

int main(int argc, char** argv) {
  auto net = Net::load(argc > 1 ? argv[1] : "model.inlay");
  if (!net) {
    std::fprintf(stderr, "%s\n", net.error().what());
    return 1;
  }
  net->run().value();
  for (const inlay::Binding& output : net->outputs()) {
    std::printf("%s: %s\n", output.name.c_str(), to_string(output.info).c_str());
  }
}
