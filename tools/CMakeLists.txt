# Packing and configuring run once, so they are built for a short compile.
add_library(inlay_generator STATIC EXCLUDE_FROM_ALL generator/generator.cpp generator/targets.cpp)
set_target_properties(inlay_generator PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(inlay_generator PUBLIC .)
target_link_libraries(inlay_generator PUBLIC inlay_program inlay::compiled)
set_source_files_properties(generator/targets.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(generator/generator.cpp PROPERTIES COMPILE_OPTIONS -O1)

if(INLAY_BUILD_TOOLS)
  inlay_require(cli11 json stb)
  file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp cli/commands/*.cpp cli/inputs/*.cpp cli/reports/*.cpp)
  set(stb_source ${CMAKE_CURRENT_BINARY_DIR}/stb_image.cpp)
  file(CONFIGURE OUTPUT ${stb_source} CONTENT [[
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#include <stb_image.h>
]])
  # All but main(), since the Python module holds the command too.
  list(FILTER cli_sources EXCLUDE REGEX "/main.cpp$")
  add_library(inlay_commands OBJECT EXCLUDE_FROM_ALL ${cli_sources} ${stb_source})
  set_target_properties(inlay_commands PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(inlay_commands PRIVATE -fno-semantic-interposition)
  target_link_libraries(inlay_commands PUBLIC inlay_generator PRIVATE inlay_dependency_cli11 inlay_dependency_json
                                                                      inlay_dependency_stb)
  # Of each inline function the linker keeps the first copy, and some files here hold kernels that are not optimised.
  # So the compiled library's objects come before them, which check_link_order.sh checks.
  add_executable(inlay_cli cli/main.cpp $<TARGET_OBJECTS:inlay_compiled>)
  set_target_properties(inlay_cli PROPERTIES OUTPUT_NAME inlay)
  target_link_libraries(inlay_cli PRIVATE inlay_commands)
  # Third-party code's warnings are not ours to mend, and reading the arguments needs no speed.
  set_source_files_properties(${stb_source} PROPERTIES COMPILE_OPTIONS -w)
  set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
  target_include_directories(inlay_commands PUBLIC cli)
  target_compile_definitions(inlay_commands PRIVATE INLAY_VERSION="${PROJECT_VERSION}")

  set_source_files_properties(cli/opencl.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  if(TARGET inlay::opencl)
    target_link_libraries(inlay_commands PRIVATE inlay::opencl)
    # The host only writes and launches kernels, so it is built for a short compile.
    set_source_files_properties(cli/opencl.cpp PROPERTIES COMPILE_DEFINITIONS INLAY_HAS_OPENCL COMPILE_OPTIONS -O1)
  endif()

  # A format whose library is missing is left out, and the command says so when it meets such a file.
  file(GLOB parser_sources CONFIGURE_DEPENDS cli/parsers/*.cpp)
  set_source_files_properties(cli/command_line.cpp ${stb_source} ${parser_sources}
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  foreach(source IN LISTS parser_sources)
    inlay_libraries_for(libraries ${source})
    if(libraries)
      target_sources(inlay_commands PRIVATE ${source})
      target_link_libraries(inlay_commands PRIVATE ${libraries})
    endif()
  endforeach()
endif()
