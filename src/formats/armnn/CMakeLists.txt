tenon_add_part(armnn
    LayerKinds.cpp
    ReadArmnn.cpp
    Table.cpp
    USES import)
