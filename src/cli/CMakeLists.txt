add_executable(tenon_command
    Bench.cpp
    Compare.cpp
    Conform.cpp
    Inspect.cpp
    Labels.cpp
    Main.cpp
    ResultLines.cpp
    Run.cpp
    RunFolder.cpp
    inputs/Destination.cpp
    inputs/Exif.cpp
    inputs/Image.cpp
    inputs/Inputs.cpp
    inputs/Npy.cpp
    inputs/Stb.cpp
    inputs/Text.cpp)
set_target_properties(tenon_command PROPERTIES OUTPUT_NAME tenon)
target_link_libraries(tenon_command PRIVATE Tenon::tenon fmt::fmt tenon_cli11 tenon_json tenon_stb)
set_source_files_properties(Main.cpp inputs/Stb.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
