tenon_add_part(format
    ReadTenon.cpp
    WriteTenon.cpp
    USES import)
tenon_add_schema(tenon_format TenonSchema.fbs)
