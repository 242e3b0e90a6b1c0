// The version of this parser's interface in Arm NN 23.08.
#pragma once

#define ONNX_PARSER_MAJOR_VERSION 24
#define ONNX_PARSER_MINOR_VERSION 6
#define ONNX_PARSER_PATCH_VERSION 0
#define ONNX_PARSER_VERSION "24.6.0"
