# One shared library, made of parts.
add_library(tenon SHARED)
add_library(Tenon::tenon ALIAS tenon)
set_target_properties(tenon PROPERTIES
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    EXPORT_NO_SYSTEM ON) # so that a program finds our armnn/ before one that Arm NN has installed
target_link_options(tenon PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
# Calls within the library are bound when it is linked, and not one by one while the first model loads.
target_link_options(tenon PRIVATE LINKER:-Bsymbolic-functions)
target_link_options(tenon PRIVATE LINKER:--gc-sections)
target_compile_features(tenon PUBLIC cxx_std_17)
include(${PROJECT_SOURCE_DIR}/cmake/AbsentHeaders.cmake)
target_include_directories(tenon PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${TENON_ABSENT_HEADERS}>)
target_link_libraries(tenon PRIVATE fmt::fmt Threads::Threads ZLIB::ZLIB ${CMAKE_DL_LIBS})

set(TENON_INCLUDE_ROOTS ${CMAKE_CURRENT_SOURCE_DIR}/armnn ${CMAKE_CURRENT_SOURCE_DIR})
add_subdirectory(armnn)
add_subdirectory(formats)
tenon_add_part(conform conform/*.cpp)

add_subdirectory(backends)

# Only the kernels for newer processors gain from -O3. What runs once for a model is compiled for size, and what runs for each shape or each
# run in between, which keeps the library under 6 MB without ONNX.
function(tenon_optimize level)
    foreach(part ${ARGN})
        if(TARGET tenon_${part})
            target_compile_options(tenon_${part} PRIVATE $<$<CONFIG:Release,>:${level}>)
        endif()
    endforeach()
endfunction()
tenon_optimize(-Os api armnn cl conform format model onnx ops rewrite sdk system tflite)
tenon_optimize(-O2 graph neon plan reference run Sse4)

# These go through every weight of a model while it loads, in loops that the compiler must vectorize.
tenon_optimize(-ftree-vectorize neon)
set_source_files_properties(armnn/ops/BlockWeights.cpp armnn/ops/Filter.cpp backends/neon/products/Panels.cpp
    TARGET_DIRECTORY tenon_ops tenon_neon PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release,>:-O3>)

if(TENON_BUILD_COMMAND)
    add_subdirectory(cli)
endif()
