// Programs put these around calls that Arm NN deprecates. None is deprecated here, so there is no warning to silence.
#pragma once

#define ARMNN_NO_DEPRECATE_WARN_BEGIN
#define ARMNN_NO_DEPRECATE_WARN_END
#define ARMNN_SUPPRESS_DEPRECATE_WARNING(statement) statement;
