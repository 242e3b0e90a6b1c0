// The feature levels of every instruction set.
#pragma once

#include "inlay/isa/arm/levels.hpp"
#include "inlay/isa/portable/level.hpp"
#include "inlay/isa/x86/levels.hpp"
