# tenon_add_backend(<name> <source>...)
#
# Builds a backend plugin as <name>.so in the current build folder. <name> is also its target.
function(tenon_add_backend name)
    add_library(${name} MODULE ${ARGN})
    target_link_libraries(${name} PRIVATE Tenon::tenon)
    set_target_properties(${name} PROPERTIES
        PREFIX ""
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
        CXX_VISIBILITY_PRESET hidden
        VISIBILITY_INLINES_HIDDEN ON)

    # A contracted multiply-add would round otherwise than CpuRef does.
    target_compile_options(${name} PRIVATE -ffp-contract=off)
endfunction()
