# libarmnnDelegate.so. It uses libtenon as a program does, and has its own copy of two files that libtenon doesn't export.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tenon_delegate SHARED ${sources} ../armnn/api/Profiler.cpp ../formats/tflite/OperatorNames.cpp)
add_library(Tenon::delegate ALIAS tenon_delegate)
set_target_properties(tenon_delegate PROPERTIES
    OUTPUT_NAME armnnDelegate
    EXPORT_NAME delegate
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
target_include_directories(tenon_delegate PRIVATE ${TENON_INCLUDE_ROOTS})
tenon_add_schema(tenon_delegate ../formats/tflite/TfLiteSchema.fbs)
target_link_libraries(tenon_delegate PUBLIC tenon PRIVATE fmt::fmt tenon_json)
target_link_options(tenon_delegate PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
tenon_optimize(-Os delegate)
if(TENON_BUILD_FUZZER)
    target_compile_options(tenon_delegate PRIVATE -fsanitize=fuzzer-no-link)
endif()

# Arm NN's library has the same name, so ours goes into a folder of Tenon's own. A wheel is one already.
if(SKBUILD)
    set(folder ${CMAKE_INSTALL_LIBDIR})
    set_target_properties(tenon_delegate PROPERTIES INSTALL_RPATH "$ORIGIN")
else()
    set(folder ${CMAKE_INSTALL_LIBDIR}/tenon-nn)
    set_target_properties(tenon_delegate PROPERTIES INSTALL_RPATH "$ORIGIN/..")
endif()
install(TARGETS tenon_delegate EXPORT TenonTargets LIBRARY DESTINATION ${folder})
