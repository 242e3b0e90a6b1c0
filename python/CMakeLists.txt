# The wheel's contents. pip runs this through scikit-build-core, with the settings in pyproject.toml.
if(NOT TARGET inlay::onnx OR NOT TARGET inlay::caffe)
  message(FATAL_ERROR "Building the Python module needs protobuf and onnx (libprotobuf-dev and libonnx-dev on Debian).")
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_inlay NB_SUPPRESS_WARNINGS NOMINSIZE module.cpp arrays.cpp network.cpp quantize.cpp)
# The libraries beside it are found through an RPATH, which unlike a RUNPATH holds for their own dependencies too.
set_target_properties(_inlay PROPERTIES UNITY_BUILD ON INSTALL_RPATH $ORIGIN/libs)
# The optimised kernels come first, as in tools/CMakeLists.txt.
target_sources(_inlay PRIVATE $<TARGET_OBJECTS:inlay_compiled>)
target_link_libraries(_inlay PRIVATE inlay_commands)
target_link_options(_inlay PRIVATE LINKER:--disable-new-dtags "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

install(TARGETS _inlay LIBRARY DESTINATION inlay)
# What every Linux system has stays out. A wheel holds no links, so each file goes in under the name that is asked for.
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES MODULES "$<TARGET_FILE:_inlay>" RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|pthread|z|gcc_s|stdc\\+\\+)\\.so)")
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(REAL_PATH "${library}" library)
    file(INSTALL "${library}" DESTINATION "${CMAKE_INSTALL_PREFIX}/inlay/libs" RENAME "${name}")
  endforeach()]])

set(licenses ${SKBUILD_METADATA_DIR}/licenses)
foreach(name IN ITEMS xsimd flatbuffers eigen cli11 json stb)
  _inlay_find_license(${name} license)
  if(license)
    file(REAL_PATH ${license} license)
    install(FILES ${license} DESTINATION ${licenses} RENAME ${name})
  endif()
endforeach()
install(FILES /usr/share/doc/libprotobuf-dev/copyright DESTINATION ${licenses} RENAME protobuf OPTIONAL)
install(FILES /usr/share/doc/libonnx-dev/copyright DESTINATION ${licenses} RENAME onnx OPTIONAL)
