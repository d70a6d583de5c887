# libtenon.a, from the objects of the shared library.
#
# They are first linked into one. A linker keeps the first copy of an inline function that it meets, and takes an archive's
# members in any order, so it could otherwise give all of Tenon a copy that was compiled for AVX-512.
get_target_property(objects tenon SOURCES)
set(whole ${CMAKE_CURRENT_BINARY_DIR}/tenon.o)
add_custom_command(OUTPUT ${whole}
    COMMAND ${CMAKE_LINKER} --relocatable --unique -o ${whole} ${objects}
    # The program's own calls of OpenCL must not come to the functions of cl/device/Library.cpp.
    COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-symbol=cl[A-Z]* ${whole}
    DEPENDS tenon ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)

add_library(tenon_static STATIC ${whole})
add_library(Tenon::static ALIAS tenon_static)
set_target_properties(tenon_static PROPERTIES
    ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
    EXPORT_NAME static
    EXPORT_NO_SYSTEM ON
    LINKER_LANGUAGE CXX
    OUTPUT_NAME tenon)
target_compile_features(tenon_static PUBLIC cxx_std_17)
target_include_directories(tenon_static INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${TENON_ABSENT_HEADERS}>)

# By their plain names, so that the installed package has no others to find.
target_link_libraries(tenon_static INTERFACE -lfmt -lz -pthread ${CMAKE_DL_LIBS})
if(TENON_WITH_ONNX)
    target_link_libraries(tenon_static INTERFACE ${TENON_ONNX_SCHEMA_LIBRARY} -lprotobuf)
endif()
