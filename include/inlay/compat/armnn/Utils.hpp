// Arm NN's logging set-up. inlay writes no log: it reports through exceptions and messages.
#pragma once

#include <string>

#include "armnn/Version.hpp"

namespace armnn {

enum class LogSeverity : unsigned char { Trace, Debug, Info, Warning, Error, Fatal };

inline void ConfigureLogging(bool /*toStandardOutput*/, bool /*toDebugOutput*/, LogSeverity /*severity*/) {}

inline std::string GetVersion() { return ARMNN_VERSION; }

}  // namespace armnn
