// All that a program needs to build, load, save and run a network. Nothing has to be linked.
// The parsers (formats/) and the reference backend (backends/cpu_ref.hpp) are opt-in.
#pragma once

#include "inlay/core/version.hpp"
#include "inlay/graph/builder.hpp"
#include "inlay/runtime/network.hpp"

// Bare-metal standard libraries have no std::thread.
#if __STDCPP_THREADS__
#include "inlay/runtime/thread_pool.hpp"
#endif
