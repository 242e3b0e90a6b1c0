// The version of this parser's interface in Arm NN 23.08.
#pragma once

#define TFLITE_PARSER_MAJOR_VERSION 24
#define TFLITE_PARSER_MINOR_VERSION 6
#define TFLITE_PARSER_PATCH_VERSION 0
#define TFLITE_PARSER_VERSION "24.6.0"
