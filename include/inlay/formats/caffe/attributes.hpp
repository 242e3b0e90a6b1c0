// The settings of a prototxt's layers without a schema, for the program's own rules.
#pragma once

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "inlay/formats/caffe/text.hpp"
#include "inlay/graph/custom_operator.hpp"

namespace inlay::detail::caffe {

using Attributes = std::map<std::string, CustomAttribute>;

/// Since nothing says whether 2 is an integer or a float, it is both.
inline void append_value(const protobuf::io::Tokenizer::Token& token, bool negative, CustomAttribute& attribute) {
  using protobuf::io::Tokenizer;
  std::uint64_t whole = 0;
  if (token.type == Tokenizer::TYPE_STRING) {
    Tokenizer::ParseString(token.text, &attribute.texts.emplace_back());
  } else if (token.type == Tokenizer::TYPE_IDENTIFIER) {
    attribute.texts.push_back((negative ? "-" : "") + token.text);
  } else if (token.type == Tokenizer::TYPE_INTEGER && Tokenizer::ParseInteger(token.text, INT64_MAX, &whole)) {
    attribute.integers.push_back(static_cast<std::int64_t>(whole) * (negative ? -1 : 1));
    attribute.reals.push_back(static_cast<float>(attribute.integers.back()));
  } else {
    attribute.reals.push_back(static_cast<float>(Tokenizer::ParseFloat(token.text)) * (negative ? -1.0F : 1.0F));
  }
}

/// For each layer of a text that parses: the fields of its `*_param` messages, by paths such as "warp_param.size".
[[gnu::cold]] inline std::vector<Attributes> read_attributes(std::string_view source) {
  using protobuf::io::Tokenizer;
  const std::string text = plain_text(source);
  protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  TextProblems problems;
  Tokenizer tokens(&stream, &problems);
  tokens.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
  tokens.set_allow_f_after_float(true);
  std::vector<Attributes> layers;
  // The open messages, and then the latest field.
  std::vector<std::string> path(1);
  bool in_list = false;
  for (std::string before; tokens.Next(); before = tokens.current().text) {
    const Tokenizer::Token& token = tokens.current();
    const bool in_layer = path[0] == "layer" || path[0] == "layers";
    if (token.text == "{" || token.text == "<") {
      layers.resize(layers.size() + (in_layer && path.size() == 1 ? 1 : 0));
      path.emplace_back();
      in_list = false;
    } else if ((token.text == "}" || token.text == ">") && path.size() > 1) {
      path.pop_back();
    } else if (token.type == Tokenizer::TYPE_SYMBOL) {
      in_list = token.text == "[" || (in_list && token.text != "]");
    } else if (token.type == Tokenizer::TYPE_IDENTIFIER && !in_list && before != ":" && before != "-") {
      path.back() = token.text;
    } else if (in_layer && path.size() > 2 && path[1].ends_with("_param")) {
      std::string name = path[1];
      std::for_each(path.begin() + 2, path.end(), [&](const std::string& part) { name += "." + part; });
      append_value(token, before == "-", layers.back()[name]);
    }
  }
  return layers;
}

}  // namespace inlay::detail::caffe
