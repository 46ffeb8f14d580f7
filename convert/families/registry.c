// FAMILIES comes from families.mk.
#include "convert/families/family.h"

#define FAMILY(name) extern const struct family name;
FAMILIES
#undef FAMILY

#define FAMILY(name) &(name),
const struct family *const families[] = {FAMILIES NULL};
