// Sentence embeddings from a pretrained transformer. One network serves every batch size and sentence length.
//   hf download Xenova/all-MiniLM-L6-v2 onnx/model.onnx vocab.txt --local-dir minilm
//   printf 'A cat sleeps.\nThe kitten naps.\nRates rose.\n' | example_embeddings minilm/onnx/model.onnx
//   minilm/vocab.txt
// It reads a sentence per line, and prints the cosine similarities within each batch. An empty line ends a batch.
// With a folder as a third argument, it saves each batch's tokens and hidden states there as .npy files.
#include <cctype>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <inlay/formats/onnx.hpp>
#include <inlay/inlay.hpp>
#include <inlay/interop/npy.hpp>
#include <iostream>
#include <numeric>
#include <unordered_map>

namespace {

using Vocabulary = std::unordered_map<std::string, std::int64_t>;
using Tokens = std::vector<std::int64_t>;

Vocabulary read_vocabulary(const char* path) {
  Vocabulary vocabulary;
  std::ifstream file(path);
  std::int64_t id = 0;
  for (std::string line; std::getline(file, line); ++id) {
    vocabulary.emplace(line.substr(0, line.find('\r')), id);
  }
  return vocabulary;
}

/// WordPiece: the longest known prefix, again and again.
Tokens pieces_of(std::string word, const Vocabulary& vocabulary) {
  Tokens pieces;
  for (std::string mark; !word.empty(); mark = "##") {
    std::size_t length = word.size();
    while (length > 0 && !vocabulary.contains(mark + word.substr(0, length))) {
      --length;
    }
    if (length == 0) {
      return {vocabulary.at("[UNK]")};
    }
    pieces.push_back(vocabulary.at(mark + word.substr(0, length)));
    word.erase(0, length);
  }
  return pieces;
}

/// BERT's uncased tokens, for ASCII text.
Tokens tokenize(const std::string& sentence, const Vocabulary& vocabulary) {
  Tokens tokens{vocabulary.at("[CLS]")};
  std::string word;
  const auto end_word = [&] {
    std::ranges::copy(pieces_of(std::exchange(word, {}), vocabulary), std::back_inserter(tokens));
  };
  for (const unsigned char letter : sentence) {
    if (std::isspace(letter) != 0 || std::ispunct(letter) != 0) {
      end_word();
    }
    if (std::isspace(letter) == 0) {
      word += static_cast<char>(std::tolower(letter));
    }
    if (std::ispunct(letter) != 0) {
      end_word();
    }
  }
  end_word();
  tokens.push_back(vocabulary.at("[SEP]"));
  return tokens;
}

/// The mean of each sentence's hidden states, scaled to a length of 1. Files are saved if there is a prefix.
std::vector<std::vector<float>> embed(inlay::Context& net, const std::vector<Tokens>& batch,
                                      const std::string& prefix) {
  const std::size_t length = std::ranges::max(batch, {}, &Tokens::size).size();
  for (const char* name : {"input_ids", "attention_mask", "token_type_ids"}) {
    net.reshape(name, {std::ssize(batch), static_cast<std::int64_t>(length)}).value();
  }
  std::ranges::fill(net.input<std::int64_t>("token_type_ids").value(), 0);
  const auto ids = net.input<std::int64_t>("input_ids").value();
  const auto mask = net.input<std::int64_t>("attention_mask").value();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Tokens& row = batch[i / length];
    mask[i] = i % length < row.size() ? 1 : 0;
    ids[i] = mask[i] != 0 ? row[i % length] : 0;
  }
  const inlay::Tensor tokens = inlay::Tensor::of<std::int64_t>(ids.shape(), std::span(ids.data(), ids.size())).value();
  net.run().value();
  if (!prefix.empty()) {
    inlay::save_npy(tokens, prefix + "_tokens.npy").value();
    inlay::save_npy(net.output_tensor(0).value(), prefix + "_states.npy").value();
  }

  const auto states = net.output<float>(0).value();
  const auto width = static_cast<std::size_t>(states.shape()[2]);
  std::vector embeddings(batch.size(), std::vector<float>(width));
  for (std::size_t row = 0; row < batch.size(); ++row) {
    std::vector<float>& sum = embeddings[row];
    for (std::size_t i = 0; i < batch[row].size() * width; ++i) {
      sum[i % width] += states[row * length * width + i];
    }
    const float norm = std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0F));
    std::ranges::for_each(sum, [&](float& element) { element /= norm; });
  }
  return embeddings;
}

void compare_sentences(const char* model, const Vocabulary& vocabulary, const char* folder) {
  auto net = inlay::Network<inlay::CpuNative>::create(inlay::load_onnx(model)).value();
  for (int number = 0; std::cin;) {
    std::vector<std::string> sentences;
    std::vector<Tokens> batch;
    for (std::string line; std::getline(std::cin, line) && !line.empty() && line != "\r";) {
      sentences.push_back(line);
      batch.push_back(tokenize(line, vocabulary));
    }
    if (batch.empty()) {
      continue;
    }
    const auto embeddings = embed(net, batch, folder != nullptr ? folder + ("/" + std::to_string(number++)) : "");
    for (std::size_t row = 0; row < batch.size(); ++row) {
      for (const std::vector<float>& other : embeddings) {
        std::printf("%5.2f ", std::inner_product(other.begin(), other.end(), embeddings[row].begin(), 0.0));
      }
      std::printf(" %.60s\n", sentences[row].c_str());
    }
    std::printf("\n");
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    std::fprintf(stderr, "usage: %s MODEL.onnx VOCAB.txt [FOLDER] < sentences\n", argv[0]);
    return 2;
  }
  const Vocabulary vocabulary = read_vocabulary(argv[2]);
  if (!vocabulary.contains("[CLS]") || !vocabulary.contains("[SEP]") || !vocabulary.contains("[UNK]")) {
    std::fprintf(stderr, "'%s' is missing, or is not a BERT vocabulary\n", argv[2]);
    return 1;
  }
  try {
    compare_sentences(argv[1], vocabulary, argv[3]);
  } catch (const inlay::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
