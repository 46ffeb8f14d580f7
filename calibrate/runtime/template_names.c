#include "calibrate/runtime/template_names.h"

#include <llama.h>

#include "core/support/text.h"

bool is_built_in_template(const char *name) {
    const char *names[256] = {0};
    llama_chat_builtin_templates(names, COUNT_OF(names));
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        if (equals(name, names[index])) {
            return true;
        }
    }
    return false;
}
