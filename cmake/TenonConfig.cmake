# find_package(Tenon) gives the target Tenon::tenon and the function tenon_add_backend.
include(${CMAKE_CURRENT_LIST_DIR}/TenonTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/TenonPlugin.cmake)
