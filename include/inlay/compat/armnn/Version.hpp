// The interface version of Arm NN 23.08, for programs that choose their calls by it.
#pragma once

#define ARMNN_MAJOR_VERSION 33
#define ARMNN_MINOR_VERSION 0
#define ARMNN_PATCH_VERSION 0
#define ARMNN_VERSION "33.0.0"
