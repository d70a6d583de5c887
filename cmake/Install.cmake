# The installed library, its CMake package and its pkg-config file. All of them can be moved together.

include(CMakePackageConfigHelpers)

# Arm NN's own package has include/armnn, so ours go one folder down.
set(header_folder ${CMAKE_INSTALL_INCLUDEDIR}/tenon-nn)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tenon)

if(SKBUILD)
    set(name_link NAMELINK_SKIP) # a wheel would make it a second copy
endif()
install(TARGETS tenon EXPORT TenonTargets LIBRARY ${name_link} INCLUDES DESTINATION ${header_folder})
if(TENON_BUILD_STATIC)
    install(TARGETS tenon_static EXPORT TenonTargets INCLUDES DESTINATION ${header_folder})
endif()
install(DIRECTORY include/ ${TENON_ABSENT_HEADERS}/ DESTINATION ${header_folder})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/tenon-nn)

if(TENON_BUILD_COMMAND)
    file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(tenon_command PROPERTIES INSTALL_RPATH "$ORIGIN/${to_library}")
    install(TARGETS tenon_command)
endif()

install(EXPORT TenonTargets NAMESPACE Tenon:: DESTINATION ${package_folder})
write_basic_package_version_file(TenonConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/TenonConfig.cmake cmake/TenonPlugin.cmake ${PROJECT_BINARY_DIR}/TenonConfigVersion.cmake
    DESTINATION ${package_folder})

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR}/tenon-nn)
configure_file(cmake/tenon.pc.in tenon.pc @ONLY)
if(NOT SKBUILD)
    install(FILES ${PROJECT_BINARY_DIR}/tenon.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
