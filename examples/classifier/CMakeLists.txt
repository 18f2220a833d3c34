cmake_minimum_required(VERSION 3.16)
project(classifier C)

set(BUNDLE "" CACHE PATH "The folder that acl-codegen compile wrote, with --prefix resnet")
add_subdirectory("${BUNDLE}" resnet)

add_executable(classify main.c)
target_link_libraries(classify PRIVATE resnet resnet_pool)
