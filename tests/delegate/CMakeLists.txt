tenon_add_backend(picky Picky.cpp)

add_library(delegate_from_cpp MODULE FromCpp.cpp)
target_link_libraries(delegate_from_cpp PRIVATE Tenon::delegate)
