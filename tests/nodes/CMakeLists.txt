# Pools that span nodes, with a stand-in for procstart-mpi. The leg mpi runs the first two programs
# under the real one.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CROSSCOMPILING)
    return()
endif()

add_executable(stand-in-relay stand-in-relay.c)
target_include_directories(stand-in-relay PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(stand-in-relay PRIVATE procstart_static)
add_dependencies(stand-in-relay procstart-host)

set(under_relay UNDER stand-in-relay $<TARGET_FILE:procstart-host> 3 METHODS spawn)

# Such a pool refuses fork, which a test of its own shows.
procstart_add_test(nodes STATIC ${under_relay} forkserver
    SOURCES fixture.c test-inherit.c test-loss.c test-refusals.c test-span.c test-traffic.c
    LIBRARIES -Wl,--wrap=pst_relay_get_program)

file(GLOB pool_tests CONFIGURE_DEPENDS ../pool/*.c)
list(FILTER pool_tests EXCLUDE REGEX "test-(quota|scheduler).c$")
procstart_add_test(pool-nodes STATIC ${under_relay} SOURCES elsewhere.c ${pool_tests}
    DEFINITIONS TEST_ON_NODES
    LIBRARIES -Wl,--wrap=procstart_pool_new,--wrap=procstart_pool_resize)

include(false-agent.cmake)
procstart_add_test(nodes-parts STATIC ONCE SOURCES false-agent.c test-false-agent.c test-placement.c
    LIBRARIES ${false_agent_wraps})
