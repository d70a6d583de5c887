# What turns users' files into a model's inputs. It is a library, so that the fuzzer can have it too.
file(GLOB sources CONFIGURE_DEPENDS images/*.cpp inputs/*.cpp)
add_library(tenon_inputs STATIC ${sources})
target_include_directories(tenon_inputs PUBLIC .)
target_link_libraries(tenon_inputs PUBLIC Tenon::tenon fmt::fmt PRIVATE JPEG::JPEG PNG::PNG tenon_stb)
if(TENON_BUILD_FUZZER)
    target_compile_options(tenon_inputs PRIVATE -fsanitize=fuzzer-no-link)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp answers/*.cpp)
add_executable(tenon_command ${sources})
set_target_properties(tenon_command PROPERTIES OUTPUT_NAME tenon)
target_link_libraries(tenon_command PRIVATE tenon_inputs tenon_cli11 tenon_json)
set_source_files_properties(Main.cpp images/Canvas.cpp images/Stb.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
