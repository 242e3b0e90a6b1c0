cmake_minimum_required(VERSION 3.21)
project(app CXX)

find_package(inlay REQUIRED)
add_executable(app main.cpp)
inlay_generate(app MODEL ../model.onnx NAME Fashion TARGET portable)
