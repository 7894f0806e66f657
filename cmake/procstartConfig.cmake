# Gives procstart::procstart, procstart::procstart_static and procstart_add_method_tests().

include("${CMAKE_CURRENT_LIST_DIR}/ProcstartGLib.cmake")
procstart_find_glib()
if(NOT PROCSTART_GLIB_FOUND)
    set(procstart_FOUND FALSE)
    set(procstart_NOT_FOUND_MESSAGE "${PROCSTART_GLIB_PROBLEM}")
    return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/procstartTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ProcstartMethodTests.cmake")
