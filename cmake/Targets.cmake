# How Tenon's own targets are compiled.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(NOT DEFINED CMAKE_UNITY_BUILD)
    set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

# A project that includes Tenon may name no build type, and the kernels need the optimizer.
add_compile_options("$<$<CONFIG:>:-O3;-DNDEBUG>")

# A fused multiply-add rounds once where the formulas of docs/numerics.md round twice, so only kernels may ask for one.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow)

if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    add_compile_definitions(_FILE_OFFSET_BITS=64) # or a large file or inode number can't even be looked at
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(arm|aarch64)")
    add_compile_options(-Wno-psabi) # notes on how GCC passed arguments before versions 7 and 10
endif()

# A part of the library: the sources that match the patterns, with the headers of the libraries that it USES.
function(tenon_add_part name)
    cmake_parse_arguments(PARSE_ARGV 1 part "" "" "USES")
    file(GLOB sources CONFIGURE_DEPENDS ${part_UNPARSED_ARGUMENTS})
    add_library(tenon_${name} OBJECT ${sources})
    # An include names its folder, as in "graph/Graph.hpp". A backend sees no more of the core than a plugin does.
    target_include_directories(tenon_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${TENON_INCLUDE_ROOTS})
    list(TRANSFORM part_USES PREPEND tenon_)
    target_link_libraries(tenon_${name} PRIVATE ${part_USES} fmt::fmt)
    # The linker drops what nothing uses, a section at a time.
    target_compile_options(tenon_${name} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-ffunction-sections;-fdata-sections>")
    if(TENON_BUILD_FUZZER AND CMAKE_CURRENT_SOURCE_DIR MATCHES "/backends(/neon)?$")
        # Tracing comparisons would make the kernels' loops many times slower.
        target_compile_options(tenon_${name} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
    elseif(TENON_BUILD_FUZZER)
        target_compile_options(tenon_${name} PRIVATE -fsanitize=fuzzer-no-link)
    endif()
    target_sources(tenon PRIVATE $<TARGET_OBJECTS:tenon_${name}>)
endfunction()

# Gives a target's code CMake options as macros of the same names, which are 0 or 1.
function(tenon_define_options target)
    foreach(name ${ARGN})
        target_compile_definitions(${target} PRIVATE ${name}=$<BOOL:${${name}}>)
    endforeach()
endfunction()

# Lets a target include "<schema's name>_generated.h".
function(tenon_add_schema target schema)
    cmake_path(GET schema STEM stem)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
    add_custom_command(
        OUTPUT ${folder}/${stem}_generated.h
        COMMAND ${TENON_FLATC} --cpp --scoped-enums --gen-object-api -o ${folder} ${schema}
        DEPENDS ${schema}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    target_sources(${target} PRIVATE ${folder}/${stem}_generated.h)
    target_include_directories(${target} SYSTEM PRIVATE ${folder})
    target_link_libraries(${target} PRIVATE tenon_flatbuffers)
endfunction()
