"""Speed, memory and quality beside llama.cpp. `make bench` runs every module that has `run`."""
