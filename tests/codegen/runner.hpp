// Runs a generated model on raw files, for the tests beside this file.
#pragma once

#include <cstdio>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

namespace inlay::test {

/// Reads or writes the whole of a file.
inline bool transfer(const std::string& path, const void* data, std::size_t bytes, bool writes) {
  std::FILE* file = std::fopen(path.c_str(), writes ? "wb" : "rb");
  if (file == nullptr) {
    return false;
  }
  const std::size_t done =
      writes ? std::fwrite(data, 1, bytes, file) : std::fread(const_cast<void*>(data), 1, bytes, file);
  const bool whole = done == bytes && (writes || std::fgetc(file) == EOF);
  return std::fclose(file) == 0 && whole;
}

template <class Tensor>
bool transfer(const std::string& stem, std::size_t index, const Tensor& tensor, bool writes) {
  return transfer(stem + std::to_string(index), tensor.data(), tensor.size() * sizeof(tensor[0]), writes);
}

/// Each letter of `script` is a run ('r') or a reset. Run k reads NAME.inI, and writes NAME.k.outI.
template <class Model>
bool run_model(const std::string& name, const std::string& script) {
  const auto arena = std::make_unique<typename Model::Arena>();
  // No result may depend on what the arena held before.
  std::memset(static_cast<void*>(arena.get()), 0xff, sizeof(typename Model::Arena));
  Model model(*arena);
  const auto read = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return (transfer(name + ".in", I, model.template input<I>(), false) && ...);
  };
  const auto write = [&]<std::size_t... I>(std::index_sequence<I...>, int run) {
    return (transfer(name + "." + std::to_string(run) + ".out", I, model.template output<I>(), true) && ...);
  };
  int runs = 0;
  for (const char action : script) {
    if (action != 'r') {
      model.reset();
    } else if (!read(std::make_index_sequence<Model::input_count>{}) || model.run() ||
               !write(std::make_index_sequence<Model::output_count>{}, runs++)) {
      std::fprintf(stderr, "%s failed\n", name.c_str());
      return false;
    }
  }
  return true;
}

}  // namespace inlay::test
