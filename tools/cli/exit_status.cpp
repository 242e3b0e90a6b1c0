// Turns errors into messages and exit statuses.
#include <new>

#include "arguments.hpp"
#include "reports/output.hpp"

int inlay::cli::exit_status_of(int argc, char** argv) {
  const auto report = [](const char* message, int status) {
    print_message(message);
    return status;
  };
  try {
    const int status = execute(argc, argv);
    return std::cout.flush() ? status : report("cannot write to standard output", 1);
  } catch (const UsageError& error) {
    return report(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return report("out of memory", 1);
  } catch (const std::exception& error) {
    return report(error.what(), 1);
  }
}
