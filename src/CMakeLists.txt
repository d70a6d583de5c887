# One shared library, made of parts. A part can include only the public headers and those of the parts that it USES.
add_library(tenon SHARED)
add_library(Tenon::tenon ALIAS tenon)
set_target_properties(tenon PROPERTIES
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    EXPORT_NO_SYSTEM ON) # so that a program finds our armnn/ before one that Arm NN has installed
target_link_options(tenon PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
# Calls within the library are bound when it is linked, and not one by one while the first model loads.
target_link_options(tenon PRIVATE LINKER:-Bsymbolic-functions)
target_compile_features(tenon PUBLIC cxx_std_17)
target_include_directories(tenon PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tenon PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(armnn/graph)
add_subdirectory(armnn/ops)
add_subdirectory(armnn/passes)
add_subdirectory(armnn/runtime)
add_subdirectory(armnn/api)
add_subdirectory(formats/files)
add_subdirectory(formats/import)
add_subdirectory(formats/armnn)
add_subdirectory(formats/tflite)
add_subdirectory(formats/tenon)
if(TENON_WITH_ONNX)
    add_subdirectory(formats/onnx)
endif()
add_subdirectory(backends/reference)
add_subdirectory(backends/neon)
if(TENON_WITH_OPENCL)
    add_subdirectory(backends/cl)
endif()
add_subdirectory(conform)
add_subdirectory(library)

if(TENON_BUILD_COMMAND)
    add_subdirectory(cli)
endif()
