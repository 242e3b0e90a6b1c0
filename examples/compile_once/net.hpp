// Every file of the program includes this. The declaration tells it that net.cpp compiles the network's code.
#pragma once

#include <inlay/inlay.hpp>

using Net = inlay::Network<inlay::CpuNative>;
extern template class inlay::Network<inlay::CpuNative>;
