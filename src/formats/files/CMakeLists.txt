tenon_add_part(files
    EncodeNpy.cpp
    Files.cpp)
