# These three lines must be enough, although CMake then uses its oldest policies.
find_package(inlay 1.0 REQUIRED)
add_executable(app ../app/main.cpp ../app/classify.cpp)
target_link_libraries(app PRIVATE inlay::inlay)
