// The inlay command.
#include "arguments.hpp"

int main(int argc, char** argv) { return inlay::cli::exit_status_of(argc, argv); }
