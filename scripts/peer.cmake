# For scripts/setup.sh, which builds llama.cpp's programs as the tests' oracle and the benchmarks'
# peer. All that computes keeps llama.cpp's own optimisation. The libraries named here parse command
# lines and describe graphs, and would take minutes longer to compile.
function(compile_sooner)
    foreach(target llama-common cpp-httplib mtmd)
        target_compile_options(${target} PRIVATE -O0)
    endforeach()
    target_compile_options(llama PRIVATE -O1)

    # These files are mostly the same headers, so each list becomes one unit.
    file(GLOB parsers common/parsers/*.cpp)
    file(GLOB chat common/chat-*.cpp)
    set_target_properties(llama-common PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    set_source_files_properties(${parsers} TARGET_DIRECTORY llama-common PROPERTIES UNITY_GROUP parsers)
    set_source_files_properties(${chat} TARGET_DIRECTORY llama-common PROPERTIES UNITY_GROUP chat)
endfunction()
cmake_language(DEFER CALL compile_sooner)
