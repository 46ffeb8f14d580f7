# For scripts/setup.sh, which builds llama.cpp's programs as the tests' oracle and the benchmarks'
# peer. All that computes keeps llama.cpp's own optimisation. These libraries parse command lines
# and describe graphs, and take minutes longer to compile with it.
cmake_language(DEFER CALL target_compile_options llama-common PRIVATE -O0)
cmake_language(DEFER CALL target_compile_options cpp-httplib PRIVATE -O0)
cmake_language(DEFER CALL target_compile_options mtmd PRIVATE -O0)
cmake_language(DEFER CALL target_compile_options llama PRIVATE -O1)
