#pragma once

#include "armnn/INetwork.hpp"
