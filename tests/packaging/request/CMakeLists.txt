# Only looks for the package, with the arguments in REQUEST.
cmake_minimum_required(VERSION 3.21)
project(request CXX)

find_package(inlay ${REQUEST})
message(NOTICE "found: inlay ${inlay_FOUND}, onnx ${inlay_onnx_FOUND}")
