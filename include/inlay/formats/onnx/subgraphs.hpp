// Moved. This path is kept for programs that include it.
#pragma once

#include "inlay/formats/common/term_loops.hpp"
