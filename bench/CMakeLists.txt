add_executable(bench-unwind unwind.c)
target_link_libraries(bench-unwind PRIVATE tacho-profile)
