// The examples at the foot of each --help. A test runs them.
#pragma once

namespace inlay::cli::examples {

inline constexpr const char* overview = R"(Examples:
  inlay inspect model.onnx
  inlay run model.onnx --input photo.jpg --labels labels.txt
  inlay bench model.onnx
  inlay convert model.onnx -o model.inlay

'inlay COMMAND --help' has each command's options, and more examples.
Exit status: 0; 1 for a bad model or input, or a difference in compare; 2 for a wrong call.)";

inline constexpr const char* run = R"(Examples:
  inlay run model.onnx --input image=input.npy --output-dir results
  inlay run model.onnx --input photo.jpg --mean 127.5 --scale 1/127.5 --labels labels.txt
  inlay run model.onnx --input photos --labels labels.txt --top 1
  inlay run model.onnx --input photo.jpg --dump tensors)";

inline constexpr const char* compare = R"(Examples:
  inlay compare model.onnx
  inlay compare model.onnx --input photo.jpg --rtol 1e-2
  inlay compare model.onnx --saved tensors)";

inline constexpr const char* bench = R"(Examples:
  inlay bench model.onnx --threads 2 --runs 20
  inlay bench model.onnx --profile --trace trace.json)";

inline constexpr const char* convert = R"(Examples:
  inlay convert model.onnx -o model.inlay
  inlay convert deploy.prototxt --weights net.caffemodel -o net.inlay)";

inline constexpr const char* quantize = R"(Examples:
  inlay quantize model.onnx -o int8.inlay --calibration photos --chart errors.svg
  inlay quantize model.onnx -o int8.inlay --calibration photos --error-budget 0.01 --integer-inputs
  inlay quantize model.onnx -o int4.inlay --mode int4)";

inline constexpr const char* generate = R"(Examples:
  inlay generate model.onnx -o model.hpp --name Model --target cortex-m4)";

inline constexpr const char* inspect = R"(Examples:
  inlay inspect model.onnx
  inlay inspect model.onnx --dot | dot -Tsvg > graph.svg
  inlay inspect model.onnx --arena > arena.svg)";

inline constexpr const char* operators = R"(Examples:
  inlay operators | grep -i resize)";

inline constexpr const char* devices = R"(Examples:
  inlay devices --json)";

}  // namespace inlay::cli::examples
