# The target `bundle` fills bundle/ in the build folder: one include directory with inlay, xsimd and flatbuffers, and
# their licences.
set(bundle ${PROJECT_BINARY_DIR}/bundle)
set(bundle_steps
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${bundle}
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/include ${bundle}
    COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_SOURCE_DIR}/LICENSE ${bundle}/inlay/LICENSE)

foreach(name xsimd flatbuffers)
  get_target_property(root inlay_dependency_${name} INTERFACE_INCLUDE_DIRECTORIES)
  string(REGEX REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1" root "${root}")
  file(REAL_PATH ${root}/${name} headers)
  # Beside a release's include folder, or where Debian puts it.
  find_file(INLAY_${name}_LICENSE NAMES LICENSE LICENSE.txt copyright
            PATHS ${headers}/../.. ${headers}/../../share/doc/lib${name}-dev NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
            DOC "The licence of ${name}, for the bundle target")
  # Without a licence, this fails with the name of the variable to set.
  list(APPEND bundle_steps
       COMMAND ${CMAKE_COMMAND} -E copy_directory ${headers} ${bundle}/${name}
       COMMAND ${CMAKE_COMMAND} -E copy ${INLAY_${name}_LICENSE} ${bundle}/${name}/LICENSE)
endforeach()

# Debian's file only points to the text of flatbuffers' licence.
if(EXISTS /usr/share/common-licenses/Apache-2.0)
  list(APPEND bundle_steps COMMAND ${CMAKE_COMMAND} -E copy /usr/share/common-licenses/Apache-2.0 ${bundle}/flatbuffers)
endif()
add_custom_target(bundle ${bundle_steps} VERBATIM)
