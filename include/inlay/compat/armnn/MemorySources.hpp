#pragma once

#include "armnn/Types.hpp"
