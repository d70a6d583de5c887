tenon_add_part(conform
    Case.cpp
    CaseBuilder.cpp
    Conform.cpp
    Dice.cpp
    Difference.cpp
    GuardedRun.cpp
    Judge.cpp
    Proposals.cpp
    USES runtime format)
