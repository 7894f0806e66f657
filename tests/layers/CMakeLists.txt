find_package(Python3 3.9 COMPONENTS Interpreter)
if(MSVC OR NOT CMAKE_NM OR NOT Python3_FOUND)
    return()
endif()

if(TARGET procstart_mpi)
    set(helper_objects $<TARGET_OBJECTS:procstart_mpi>)
endif()

# The objects and not the archive, which forgets their folders.
add_test(NAME layers
         COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_layers.py ${PROJECT_SOURCE_DIR}
                 ${CMAKE_NM} $<TARGET_OBJECTS:procstart_static> ${helper_objects}
         COMMAND_EXPAND_LISTS)
set_tests_properties(layers PROPERTIES LABELS tools)
