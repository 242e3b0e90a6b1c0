// Arm NN's interface, on inlay. Compile with both include roots: -I inlay/include -I inlay/include/inlay/compat
#pragma once

#include "armnn/Descriptors.hpp"
#include "armnn/INetwork.hpp"
#include "armnn/IRuntime.hpp"
#include "armnn/TypesUtils.hpp"
#include "armnn/Utils.hpp"
