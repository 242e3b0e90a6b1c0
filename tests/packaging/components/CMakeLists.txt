# Every component, from the source tree in SOURCE or else from the installed package.
cmake_minimum_required(VERSION 3.21)
project(components CXX)

set(components onnx caffe opencl eigen armnn)
if(SOURCE)
  foreach(name IN ITEMS ONNX CAFFE OPENCL EIGEN)
    set(INLAY_WITH_${name} ON)
  endforeach()
  add_subdirectory(${SOURCE} inlay)
else()
  find_package(inlay REQUIRED)
  find_package(inlay REQUIRED COMPONENTS ${components})
endif()

# Each one alone must bring all that its header includes. Preprocessing shows that.
set(headers inlay/formats/onnx.hpp inlay/formats/caffe.hpp inlay/backends/opencl.hpp inlay/backends/cpu_ref.hpp
            armnn/ArmNN.hpp)
foreach(component header IN ZIP_LISTS components headers)
  file(CONFIGURE OUTPUT ${component}.cpp CONTENT "#include <${header}>\n")
  add_library(${component}_alone OBJECT ${CMAKE_BINARY_DIR}/${component}.cpp)
  target_compile_options(${component}_alone PRIVATE -E -Wno-unused-command-line-argument)
  target_link_libraries(${component}_alone PRIVATE inlay::${component})
endforeach()

# A definition that is not inline, in any opt-in header, would fail this link.
get_target_property(compat inlay::armnn INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB opt_in ${compat}/*/*.hpp ${compat}/../backends/*.hpp ${compat}/../codegen/*.hpp ${compat}/../formats/*.hpp
                 ${compat}/../interop/*.hpp)
list(TRANSFORM opt_in REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN opt_in "" opt_in)
file(CONFIGURE OUTPUT every_header.cpp CONTENT "${opt_in}")
add_executable(app main.cpp ${CMAKE_BINARY_DIR}/every_header.cpp)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS "-include;${CMAKE_BINARY_DIR}/every_header.cpp")
list(TRANSFORM components PREPEND inlay::)
target_link_libraries(app PRIVATE ${components})
