#pragma once

#define INGOT_VERSION "0.1.0"
