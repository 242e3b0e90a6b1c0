#pragma once

#include "armnn/ILayerVisitor.hpp"
