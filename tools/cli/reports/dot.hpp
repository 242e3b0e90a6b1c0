// A graph in Graphviz's DOT language.
#pragma once

#include "inlay/graph/graph.hpp"

namespace inlay::cli {

/// To standard output. Constants are left out, since they would crowd the picture.
void print_dot(const Graph& graph);

}  // namespace inlay::cli
