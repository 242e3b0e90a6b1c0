# Where a source tree gets the header packages that are not installed, and where their licences are.

# Sets INLAY_<NAME>_INCLUDE_DIR for each package: to the installed copy, or else to a pinned release.
function(_inlay_find_or_fetch)
  set(xsimd https://github.com/xtensor-stack/xsimd 14.2.0 include)
  set(flatbuffers https://github.com/google/flatbuffers v2.0.8 include)
  set(eigen https://gitlab.com/libeigen/eigen 3.4.0 .)
  set(cli11 https://github.com/CLIUtils/CLI11 v2.1.2 include)
  set(json https://github.com/nlohmann/json v3.11.2 include)
  set(stb https://github.com/nothings/stb 8b5f1f3 .)
  foreach(name IN LISTS ARGN)
    _inlay_find_headers(${name} root)
    if(NOT root)
      _inlay_describe(${name})
      list(POP_FRONT ${name} repository tag folder)
      message(NOTICE "inlay: ${name} is not installed (${debian} on Debian), so ${tag} is fetched from ${repository}")
      include(FetchContent)
      FetchContent_Declare(inlay_${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} SOURCE_SUBDIR headers-only)
      FetchContent_MakeAvailable(inlay_${name})
      string(TOUPPER INLAY_${name}_INCLUDE_DIR variable)
      set(${variable} ${inlay_${name}_SOURCE_DIR}/${folder} CACHE PATH "The folder that holds ${header}" FORCE)
    endif()
  endforeach()
endfunction()

# SVE needs xsimd 14, which few distributions have yet. Takes that from conda-forge where micromamba is installed, and
# else leaves the variable empty, so that the release is fetched.
function(_inlay_find_recent_xsimd)
  _inlay_find_headers(xsimd root)
  if(root)
    file(STRINGS ${root}/xsimd/config/xsimd_config.hpp line REGEX "define XSIMD_VERSION_MAJOR")
    string(REGEX MATCH "[0-9]+$" major "${line}")
    if(major GREATER_EQUAL 14)
      return()
    endif()
  endif()
  set(root "")
  find_program(_inlay_micromamba micromamba NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
  if(_inlay_micromamba)
    message(STATUS "xsimd 14 is not installed: taking it from conda-forge")
    execute_process(COMMAND ${_inlay_micromamba} create --quiet --yes --no-deps --prefix ${PROJECT_BINARY_DIR}/xsimd
                            --channel conda-forge xsimd=14 COMMAND_ERROR_IS_FATAL ANY)
    set(root ${PROJECT_BINARY_DIR}/xsimd/include)
  endif()
  set(INLAY_XSIMD_INCLUDE_DIR "${root}" CACHE PATH "The folder that holds xsimd/xsimd.hpp" FORCE)
endfunction()

# Sets `result` to a package's licence file, or to INLAY_<NAME>_LICENSE-NOTFOUND, which names the variable to set.
function(_inlay_find_license name result)
  _inlay_describe(${name})
  _inlay_find_headers(${name} root)
  string(TOUPPER INLAY_${name}_LICENSE variable)
  # Where Debian puts it, or in a release.
  find_file(${variable} NAMES copyright LICENSE LICENSE.txt LICENSE.MIT COPYING.MPL2
            PATHS ${root}/../share/doc/${debian} ${root}/../../share/doc/${debian} ${root} ${root}/..
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "The licence of ${name}")
  mark_as_advanced(${variable})
  set(${result} ${${variable}} PARENT_SCOPE)
endfunction()
