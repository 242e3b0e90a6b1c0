// The IntegerIsa of every instruction set that the compiler's flags allow.
#pragma once

#include "inlay/isa/avx512_integers.hpp"
#include "inlay/isa/neon_integers.hpp"
#include "inlay/isa/sve_integers.hpp"
#include "inlay/isa/x86_integers.hpp"
