// Stops the compiler at once under an older standard. It would go on after #error, for thousands of lines, but not
// after a file that it cannot find.
#pragma once

#if __cplusplus <= 201703L
#include <inlay needs C++20, so compile with -std=c++20>
#endif
