cmake_minimum_required(VERSION 3.25)
project(Arithmetic LANGUAGES CXX)

if(NOT TARGET Tenon::tenon)
    find_package(Tenon REQUIRED)
endif()

add_executable(arithmetic Arithmetic.cpp)
target_link_libraries(arithmetic PRIVATE Tenon::tenon)
