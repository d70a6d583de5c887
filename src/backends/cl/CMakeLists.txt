tenon_add_part(cl *.cpp codegen/*.cpp device/*.cpp layers/*.cpp tuning/*.cpp USES json)
target_link_libraries(tenon_cl PRIVATE OpenCL::OpenCL)
target_link_libraries(tenon PRIVATE OpenCL::OpenCL)

# Each file of kernels/ becomes a string in KernelFiles.hpp, named as in kPreludeCl.
set(header "#pragma once\n#include <string_view>\nnamespace tenon::opencl {\n")
foreach(name Convolution Copy Depthwise Elementwise Indexing Pooling Prelude Reduction Softmax)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels/${name}.cl)
    file(READ kernels/${name}.cl text)
    string(APPEND header "inline constexpr std::string_view k${name}Cl = R\"cl(${text})cl\";\n")
endforeach()
file(CONFIGURE OUTPUT KernelFiles.hpp CONTENT "@header@}\n" @ONLY)
target_include_directories(tenon_cl SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
