if(WIN32)
    return()
endif()

foreach(plugin plugin bare-plugin)
    add_library(daemon-${plugin} MODULE ${plugin}.c)
    target_link_libraries(daemon-${plugin} PRIVATE procstart_static)
endforeach()

add_executable(daemon-unloader unloader.c)
target_compile_definitions(daemon-unloader PRIVATE PLUGIN="$<TARGET_FILE:daemon-plugin>"
                           BARE_PLUGIN="$<TARGET_FILE:daemon-bare-plugin>")
target_link_libraries(daemon-unloader PRIVATE ${CMAKE_DL_LIBS})

procstart_add_test(daemon SOURCES test-descriptors.c test-unloading.c
                   DEFINITIONS UNLOADER="$<TARGET_FILE:daemon-unloader>"
                   DEPENDS daemon-bare-plugin daemon-plugin daemon-unloader)
