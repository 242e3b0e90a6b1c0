// Classifies grey pictures with an ONNX model that takes float32[1, 1, height, width], from 0 to 1.
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#include <stb_image.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <inlay/formats/onnx.hpp>
#include <inlay/inlay.hpp>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

void read_picture(const std::string& path, const inlay::TensorView<float>& image) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(stbi_load(path.c_str(), &width, &height, nullptr, 1),
                                                         stbi_image_free);
  if (!pixels || image.shape() != inlay::Shape{1, 1, height, width}) {
    throw std::runtime_error(path + " is not a PNG picture that fits the input " + to_string(image.shape()));
  }
  std::transform(pixels.get(), pixels.get() + image.size(), image.begin(),
                 [](stbi_uc pixel) { return static_cast<float>(pixel) / 255; });
}

double median_microseconds(inlay::Context& net) {
  std::vector<std::chrono::duration<double, std::micro>> times(201);
  for (auto& time : times) {
    const auto start = std::chrono::steady_clock::now();
    net.run().value();
    time = std::chrono::steady_clock::now() - start;
  }
  std::ranges::sort(times);
  return times[times.size() / 2].count();
}

void classify(const char* model, const char* label_file, const std::vector<std::string>& pictures) {
  auto net = inlay::Network<inlay::CpuNative>::create(inlay::load_onnx(model)).value();
  std::ifstream words(label_file);
  const std::vector<std::string> labels(std::istream_iterator<std::string>(words), {});
  for (const std::string& picture : pictures) {
    read_picture(picture, net.input<float>(0).value());
    net.run().value();
    const auto scores = net.output<float>(0).value();
    if (scores.size() != labels.size()) {
      throw std::runtime_error(std::string(label_file) + " must hold one word for each of the model's scores");
    }
    const float* best = std::ranges::max_element(scores);
    std::printf("%-36s %-12s %5.1f%%\n", picture.c_str(), labels[best - scores.begin()].c_str(), 100.0 * *best);
  }
  std::printf("backend %s, median latency %.1f microseconds\n", inlay::CpuNative::name, median_microseconds(net));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    std::fprintf(stderr, "usage: %s MODEL.onnx LABELS.txt PICTURE.png...\n", argv[0]);
    return 2;
  }
  try {
    classify(argv[1], argv[2], {argv + 3, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
