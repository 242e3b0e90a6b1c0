// With classify.cpp, a program whose two translation units both include inlay.
#include <cstdio>
#include <inlay/inlay.hpp>

inlay::Result<int> classify(const char* model);

int main() { std::printf("class %d\n", classify("model.inlay").value()); }
