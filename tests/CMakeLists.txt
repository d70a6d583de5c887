# The tests see the library as its users do: through the public headers.
add_library(tenon_test_support STATIC
    support/ArmnnFile.cpp support/Examples.cpp support/LargeGraphs.cpp support/LoopModel.cpp support/Net.cpp
    support/RandomGraph.cpp support/SequenceModel.cpp support/TfLiteWriter.cpp)
target_compile_options(tenon_test_support PRIVATE -O1)
target_include_directories(tenon_test_support PUBLIC support)
target_link_libraries(tenon_test_support PUBLIC Tenon::tenon tenon_flatbuffers)
target_include_directories(tenon_test_support SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/src/formats/generated)

add_library(tenon_test_main STATIC support/Checks.cpp support/Main.cpp)
set_target_properties(tenon_test_main PROPERTIES UNITY_BUILD OFF)
target_link_libraries(tenon_test_main PUBLIC tenon_test_support tenon_doctest Threads::Threads)
target_compile_definitions(tenon_test_main PUBLIC
    DOCTEST_CONFIG_SUPER_FAST_ASSERTS
    TENON_BUILD_DIR="${PROJECT_BINARY_DIR}"
    TENON_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    TENON_DIGITS_MODEL="${PROJECT_SOURCE_DIR}/samples/classifier/digits/digits.tflite")
target_compile_options(tenon_test_main PUBLIC -O1) # the tests take longer to compile than to run

file(GLOB sources CONFIGURE_DEPENDS api/*.cpp backends/*.cpp cpu/*.cpp formats/*.cpp)
if(NOT TENON_WITH_ONNX)
    list(FILTER sources EXCLUDE REGEX "/Onnx[A-Za-z]*Test.cpp$")
endif()
add_executable(tenon_tests ${sources})
target_link_libraries(tenon_tests PRIVATE tenon_test_main $<TARGET_NAME_IF_EXISTS:tenon_onnx_schema>)

add_dependencies(tenon_tests minimal accelerator)
add_subdirectory(backends/plugins)
add_subdirectory(kernels)

set(suites api backends bytes conform convolutions elementwise every_layer formats fusion layers limits operators
    shapes threads)
if(TENON_WITH_OPENCL AND NOT CMAKE_CROSSCOMPILING)
    file(GLOB sources CONFIGURE_DEPENDS gpu/*.cpp)
    target_sources(tenon_tests PRIVATE ${sources})
    target_link_libraries(tenon_tests PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})
    target_link_options(tenon_tests PRIVATE -rdynamic) # so that the library finds the fake driver's functions
    list(APPEND suites gpu gpu_driver gpu_files gpu_kernels gpu_layers gpu_sketch)
endif()
foreach(suite ${suites})
    add_test(NAME ${suite} COMMAND tenon_tests --test-suite=${suite})
    set_tests_properties(${suite} PROPERTIES ENVIRONMENT TENON_CACHE_DIR= FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()

# The one exception: sizes and passes, on the objects that the library is made of.
get_target_property(objects tenon SOURCES)
get_target_property(libraries tenon LINK_LIBRARIES)
add_executable(tenon_core_tests core/PassesTest.cpp core/SizeTest.cpp core/TransformerPassesTest.cpp
    support/Main.cpp ${objects})
set_target_properties(tenon_core_tests PROPERTIES UNITY_BUILD OFF)
target_include_directories(tenon_core_tests PRIVATE ../include ../src/armnn)
target_compile_options(tenon_core_tests PRIVATE -O1)
target_link_libraries(tenon_core_tests PRIVATE ${libraries} tenon_doctest)
add_test(NAME core COMMAND tenon_core_tests)

# A program of its own, since it replaces operator new.
add_executable(tenon_memory_tests memory/Allocations.cpp memory/MemoryTest.cpp memory/ShortageTest.cpp)
target_link_libraries(tenon_memory_tests PRIVATE tenon_test_main)
target_compile_definitions(tenon_memory_tests PRIVATE $<$<BOOL:${TENON_WITH_ONNX}>:TENON_WITH_ONNX>)
add_test(NAME memory COMMAND tenon_memory_tests)

if(TENON_BUILD_FUZZER)
    add_subdirectory(fuzz)
endif()
if(NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(command)

    # A program of its own, so that a build with ThreadSanitizer needs no other.
    add_executable(tenon_concurrency_tests threads/ConcurrencyTest.cpp)
    target_link_libraries(tenon_concurrency_tests PRIVATE tenon_test_main)
    add_dependencies(tenon_concurrency_tests make_models)
    add_test(NAME concurrency COMMAND tenon_concurrency_tests)
endif()
if(TENON_BUILD_PYTHON)
    foreach(suite command package python)
        add_test(NAME ${suite} COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${suite})
        set_tests_properties(${suite} PROPERTIES
            ENVIRONMENT "TENON_BUILD_DIR=${PROJECT_BINARY_DIR};TENON_CACHE_DIR=;PYTHONPATH=${PROJECT_BINARY_DIR}/python")
    endforeach()
endif()
if(TARGET tenon_delegate AND TENON_BUILD_PYTHON)
    add_subdirectory(delegate)
endif()
