# The extension module. A wheel has it beside the library and the command; a build folder has it in python/tenon.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(CMAKE_UNITY_BUILD OFF)
set(sources Core.cpp Interruption.cpp OutputMemory.cpp)
if(SKBUILD_SABI_VERSION)
    # One wheel serves every Python from 3.10 on, since the part of nanobind that depends on the version is a package.
    nanobind_add_module(tenon_python NB_SUPPRESS_WARNINGS BACKEND_MODULE nanobind_backend ${sources})
else()
    nanobind_add_module(tenon_python NB_SUPPRESS_WARNINGS ${sources})
    target_compile_options(nanobind-static PRIVATE -w)
endif()
target_link_libraries(tenon_python PRIVATE Tenon::tenon)
if(TARGET tenon_delegate)
    add_dependencies(tenon_python tenon_delegate)
endif()
set_target_properties(tenon_python PROPERTIES
    OUTPUT_NAME _core
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tenon
    INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")

if(SKBUILD)
    install(TARGETS tenon_python DESTINATION .)
else()
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tenon)
    file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tenon/*.py*)
    foreach(module ${modules})
        file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
    endforeach()
    file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${CMAKE_CURRENT_BINARY_DIR}/tenon/lib SYMBOLIC)
endif()
