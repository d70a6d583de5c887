cmake_minimum_required(VERSION 3.25)
project(MinimalBackend LANGUAGES CXX)

if(NOT TARGET Tenon::tenon)
    find_package(Tenon REQUIRED)
endif()

tenon_add_backend(minimal Minimal.cpp)
