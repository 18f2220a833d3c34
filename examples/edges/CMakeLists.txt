# acl-codegen generate --spec kernels.toml -o build/bundle
# cmake -B build && cmake --build build && build/find_edges
#
# For an Arm board, add --toolchain aarch64.cmake to the second command.
cmake_minimum_required(VERSION 3.16)
project(find_edges C)

add_subdirectory("${CMAKE_BINARY_DIR}/bundle" bundle-build)

add_executable(find_edges main.c)
target_link_libraries(find_edges PRIVATE edges edges_pool)
