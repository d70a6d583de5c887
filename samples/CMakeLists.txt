# Each folder is also a project of its own, which builds against an installed Tenon.
add_subdirectory(arithmetic)
add_subdirectory(backend-accelerator)
add_subdirectory(backend-minimal)
add_subdirectory(classifier)
