cmake_minimum_required(VERSION 3.21)
project(app CXX)

include(FetchContent)
FetchContent_Declare(inlay GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(inlay)
add_executable(app ../app/main.cpp ../app/classify.cpp)
target_link_libraries(app PRIVATE inlay::inlay)

get_directory_property(targets DIRECTORY ${inlay_SOURCE_DIR} BUILDSYSTEM_TARGETS)
get_directory_property(folders DIRECTORY ${inlay_SOURCE_DIR} SUBDIRECTORIES)
get_target_property(only_when_linked inlay_compiled EXCLUDE_FROM_ALL)
if(only_when_linked)
  list(REMOVE_ITEM targets inlay_compiled)
endif()
if(targets OR folders OR CMAKE_PROJECT_VERSION OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "inlay changed its parent: ${targets} ${folders} ${CMAKE_PROJECT_VERSION} ${CMAKE_BUILD_TYPE}")
endif()

# A library that uses inlay can be exported.
add_library(user INTERFACE)
target_link_libraries(user INTERFACE inlay::inlay)
install(TARGETS user EXPORT user)
install(EXPORT user DESTINATION .)
