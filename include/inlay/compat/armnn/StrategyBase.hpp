#pragma once

#include "armnn/IStrategy.hpp"
