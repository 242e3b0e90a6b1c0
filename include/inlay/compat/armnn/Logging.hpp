#pragma once

#include "armnn/Utils.hpp"
