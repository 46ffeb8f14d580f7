// The text on which a publication's divergence is measured, unless the user names another.
#pragma once

extern const char divergence_text[];
