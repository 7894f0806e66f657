if(NOT WIN32)
    return()
endif()

add_executable(windows-report report.c)
if(MINGW)
    target_link_options(windows-report PRIVATE -municode)
endif()

procstart_add_test(windows SOURCES programs.c crowds.c scribble.c
                   DEFINITIONS REPORT="$<TARGET_FILE:windows-report>" DEPENDS windows-report)
procstart_add_test(windows-layer SOURCES link.c environment.c creation.c STATIC)
