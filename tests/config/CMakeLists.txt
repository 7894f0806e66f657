procstart_add_test(method ONCE SOURCES common.c guard.c variables.c fork-safety.c children.c version.c)

if(NOT CMAKE_CROSSCOMPILING)
    find_package(OpenMP QUIET COMPONENTS C)
    if(OpenMP_C_FOUND)
        target_link_libraries(test-method PRIVATE OpenMP::OpenMP_C)
    endif()
endif()
