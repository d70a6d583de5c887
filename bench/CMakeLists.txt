# The bare loop is compiled for this very machine, so that it is as fast as it can be.
if(NOT CMAKE_CROSSCOMPILING)
    add_executable(streaming_add StreamingAdd.cpp)
    target_compile_options(streaming_add PRIVATE -march=native)
    target_compile_definitions(streaming_add PRIVATE HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES HWY_IS_DEBUG_BUILD=0)
    target_link_libraries(streaming_add PRIVATE Tenon::tenon fmt::fmt tenon_highway)
endif()

add_executable(load_scaling LoadScaling.cpp)
target_link_libraries(load_scaling PRIVATE tenon_test_support fmt::fmt)

if(TENON_WITH_ONNX)
    add_executable(new_shapes NewShapes.cpp)
    target_link_libraries(new_shapes PRIVATE Tenon::tenon fmt::fmt tenon_onnx_schema)
endif()

if(TENON_WITH_OPENCL AND NOT CMAKE_CROSSCOMPILING)
    add_executable(gpu_bench GpuBench.cpp)
    target_link_libraries(gpu_bench PRIVATE Tenon::tenon OpenCL::OpenCL tenon_json)
endif()
