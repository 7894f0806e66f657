if(UNIX)
    procstart_add_test(kernel-promises SOURCES promises.c)
endif()

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CROSSCOMPILING)
    return()
endif()

procstart_add_test(missing-calls SOURCES missing-calls.c LIBRARIES test_actors)

if(PROCSTART_PORTABLE)
    add_library(bsd-traits MODULE bsd-traits.c)
    set_target_properties(bsd-traits PROPERTIES PREFIX "" C_VISIBILITY_PRESET default)
    target_link_libraries(bsd-traits PRIVATE ${CMAKE_DL_LIBS})
    procstart_add_test(bsd-model SOURCES bsd-model.c ONCE NO_LIBRARY DEPENDS bsd-traits)
endif()
