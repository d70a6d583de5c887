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
# Packed relocations take a fortieth of the room. They need glibc 2.36, which is more than a wheel otherwise asks for.
if(NOT SKBUILD AND NOT CMAKE_CROSSCOMPILING)
    include(CheckCXXSourceRuns)
    block()
        # Some linkers take the option, and write what glibc refuses.
        set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:--fatal-warnings,-z,pack-relative-relocs)
        check_cxx_source_runs("int main() {}" TENON_PACKED_RELOCATIONS_WORK)
    endblock()
    target_link_options(tenon PRIVATE $<$<BOOL:${TENON_PACKED_RELOCATIONS_WORK}>:LINKER:-z$<COMMA>pack-relative-relocs>)
endif()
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

# To keep the library small, what runs once for a model is compiled with -Os, and what runs for each shape or each run with
# -O2. Only the kernels for newer processors gain from -O3, which is left to them.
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
set(vectorized COMPILE_OPTIONS $<$<CONFIG:Release,>:-O3>)
set_source_files_properties(armnn/ops/BlockWeights.cpp armnn/ops/Filter.cpp DIRECTORY armnn PROPERTIES ${vectorized})
if(TENON_WITH_CPUACC)
    set_source_files_properties(backends/neon/products/Panels.cpp DIRECTORY backends/neon PROPERTIES ${vectorized})
endif()

if(TENON_BUILD_STATIC)
    include(${PROJECT_SOURCE_DIR}/cmake/StaticLibrary.cmake)
endif()
if(TENON_BUILD_COMMAND)
    add_subdirectory(cli)
endif()
if(TENON_BUILD_DELEGATE AND TENON_WITH_TFLITE)
    add_subdirectory(delegate)
endif()
