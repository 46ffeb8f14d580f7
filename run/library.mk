# What the public library needs beyond the programs.

# So that it can be part of a shared library, as in the Python package.
LANGUAGE += -fPIC -fno-semantic-interposition

$(LIBRARY): $(BUILD)/run/exceptions.o
$(BUILD)/run/exceptions.o: run/exceptions.cpp run/exceptions.h
	@mkdir -p $(@D)
	$(CXX) -I. -Wall -Wextra -O1 -fPIC -c -o $@ $<
