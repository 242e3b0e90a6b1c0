cmake_minimum_required(VERSION 3.21)
project(app CXX)

find_package(inlay 1.0 REQUIRED)
add_executable(app ../app/main.cpp ../app/classify.cpp)
target_link_libraries(app PRIVATE inlay::inlay)
