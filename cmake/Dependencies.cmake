# What the build needs. None of it shows in the installed headers.

find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(ZLIB REQUIRED)
find_program(TENON_FLATC flatc REQUIRED)

# A library that is used through its headers alone, so that a cross build needs no copy of it for the target.
function(tenon_find_headers name header)
    find_path(TENON_${name}_INCLUDE_DIR ${header} REQUIRED)
    add_library(tenon_${name} INTERFACE)
    target_include_directories(tenon_${name} SYSTEM INTERFACE ${TENON_${name}_INCLUDE_DIR})
endfunction()

tenon_find_headers(flatbuffers flatbuffers/flatbuffers.h)
target_compile_definitions(tenon_flatbuffers INTERFACE FLATBUFFERS_LOCALE_INDEPENDENT=0) # which would need its library
tenon_find_headers(highway hwy/highway.h)
tenon_find_headers(json nlohmann/json.hpp)
if(TENON_WITH_OPENCL)
    tenon_find_headers(opencl CL/opencl.hpp) # its library is found at run time
endif()
if(TENON_WITH_ONNX)
    find_package(Protobuf REQUIRED)
    # Debian's libonnx-dev installs for one architecture at a time, so a cross build has only the name in libonnx1.
    find_library(TENON_ONNX_SCHEMA_LIBRARY NAMES onnx_proto libonnx_proto.so.1 REQUIRED)
    tenon_find_headers(onnx_schema onnx/onnx_pb.h)
    target_compile_definitions(tenon_onnx_schema INTERFACE ONNX_ML ONNX_NAMESPACE=onnx)
    target_link_libraries(tenon_onnx_schema INTERFACE ${TENON_ONNX_SCHEMA_LIBRARY} protobuf::libprotobuf)
endif()
if(TENON_BUILD_COMMAND)
    find_package(JPEG REQUIRED)
    find_package(PNG 1.6 REQUIRED)
    tenon_find_headers(cli11 CLI/CLI.hpp)
    tenon_find_headers(stb stb/stb_image.h)
endif()
if(TENON_BUILD_TESTS)
    tenon_find_headers(doctest doctest/doctest.h)
    if(TENON_WITH_OPENCL AND NOT CMAKE_CROSSCOMPILING) # its tests need a driver
        find_package(OpenCL REQUIRED)
    endif()
endif()
