# One program is built twice. With the headers of 0.1.0, unchanged, it makes the very calls that a
# binary of that time makes. With today's headers it is that program rebuilt.
set(sources test-program.c test-stored.c values.c)
procstart_add_test(rebuilt SOURCES ${sources} DEFINITIONS HAS_OLD_HEADERS=0)

if(NOT MSVC) # The macros of 0.1.0 were not written for it.
    procstart_add_test(unrebuilt SOURCES ${sources} ../support/main.c DEFINITIONS HAS_OLD_HEADERS=1)
    target_include_directories(test-unrebuilt BEFORE PRIVATE 0.1.0/include)
    get_target_property(libraries test-unrebuilt LINK_LIBRARIES)
    list(REMOVE_ITEM libraries test_main) # so that procstart_init() is the old macro too
    set_target_properties(test-unrebuilt PROPERTIES LINK_LIBRARIES "${libraries}")
endif()

add_executable(store-samples EXCLUDE_FROM_ALL store.c values.c)
target_link_libraries(store-samples PRIVATE procstart)
