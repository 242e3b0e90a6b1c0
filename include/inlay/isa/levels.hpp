// The IntegerIsa of every instruction set that the compiler's flags allow.
#pragma once

#include "inlay/isa/arm/neon_integers.hpp"
#include "inlay/isa/arm/sve_integers.hpp"
#include "inlay/isa/x86/avx2_integers.hpp"
#include "inlay/isa/x86/avx512_integers.hpp"
