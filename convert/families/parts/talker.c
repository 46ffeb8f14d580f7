#include "convert/families/parts/parts.h"

#define NO_SPEECH "the part of this model that speaks is left out"

static const struct drop drops[] = {
    {"talker.*", .notice = NO_SPEECH},
    {"token2wav.*", .notice = NO_SPEECH},
    {"code2wav.*", .notice = NO_SPEECH},
    {0},
};

const struct family talker_part = {
    .drops = drops,
};
