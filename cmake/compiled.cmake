# Defines inlay::compiled and inlay::shared, alike for the source tree and the installed package.
# They are built with the caller's compiler and flags, when something links them.
# The caller sets _inlay_source to the folder of its sources.
function(_inlay_add_compiled)
  set(levels portable sse avx2 avx_vnni avx512 avx512_vnni neon neon_dot neon_i8mm sve)
  set(flags_avx2 -mavx2 -mfma)
  set(flags_avx_vnni ${flags_avx2} -mavxvnni)
  set(flags_avx512 ${flags_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512cd)
  set(flags_avx512_vnni ${flags_avx512} -mavx512vnni)
  set(flags_sve -march=armv8.2-a+dotprod+sve -msve-vector-bits=256)
  set(flagged_levels "")
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    set(flagged_levels avx2 avx_vnni avx512 avx512_vnni)
  elseif(INLAY_WITH_SVE AND CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64" AND NOT CMAKE_CXX_FLAGS MATCHES "sve-vector-bits")
    set(flagged_levels sve)
  endif()

  add_library(inlay_compiled STATIC EXCLUDE_FROM_ALL ${_inlay_source}/networks.cpp ${_inlay_source}/drivers.cpp
                                                     ${_inlay_source}/levels.cpp ${_inlay_source}/c_interface.cpp)
  add_library(inlay::compiled ALIAS inlay_compiled)
  set_target_properties(inlay_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
  target_link_libraries(inlay_compiled PUBLIC inlay::inlay)
  # Otherwise position-independent code calls its own functions through a table.
  target_compile_options(inlay_compiled PRIVATE -fno-semantic-interposition)
  if(TARGET inlay::eigen)
    target_sources(inlay_compiled PRIVATE ${_inlay_source}/reference.cpp)
    target_link_libraries(inlay_compiled PRIVATE inlay::eigen)
    set_property(SOURCE ${_inlay_source}/networks.cpp APPEND PROPERTY COMPILE_DEFINITIONS INLAY_WITH_REFERENCE)
  endif()

  foreach(level IN LISTS levels)
    set(source ${_inlay_source}/levels/${level}.cpp)
    target_sources(inlay_compiled PRIVATE ${source})
    if(level IN_LIST flagged_levels)
      # Unoptimised, it would export its own copies of the standard library's inline functions, and the linker might
      # give those to code that must run on any processor.
      set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS -O2 ${flags_${level}})
    endif()
  endforeach()

  # The C interface alone.
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    add_library(inlay_shared SHARED EXCLUDE_FROM_ALL ${_inlay_source}/c_interface.cpp)
    add_library(inlay::shared ALIAS inlay_shared)
    set_target_properties(inlay_shared PROPERTIES OUTPUT_NAME inlay SOVERSION 1)
    target_include_directories(inlay_shared INTERFACE $<TARGET_PROPERTY:inlay::inlay,INTERFACE_INCLUDE_DIRECTORIES>)
    target_link_libraries(inlay_shared PRIVATE inlay_compiled)
    target_link_options(inlay_shared PRIVATE "LINKER:--version-script=${_inlay_source}/exports.map")
  endif()
endfunction()
