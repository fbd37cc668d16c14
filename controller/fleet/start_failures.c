#include "controller/fleet/start_failures.h"

#include "common/base/log.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

void start_failures_log(const struct absent_host *hosts, size_t count, bool is_error)
{
    bool *is_logged = memory_new(count + 1, sizeof *is_logged);
    for (size_t first = 0; first < count; first++) {
        if (is_logged[first])
            continue;
        struct text message = {0};
        size_t last = first;
        for (size_t i = first + 1; i < count; i++) {
            if (strcmp(hosts[i].cause, hosts[first].cause) != 0)
                continue;
            text_add(&message, "%s%s", message.bytes ? ", " : "", hosts[last].name);
            is_logged[i] = true;
            last = i;
        }
        text_add(&message, "%s%s %s", message.bytes ? " and " : "", hosts[last].name,
                 hosts[first].cause);
        if (is_error)
            log_error("%s", message.bytes);
        else
            log_warning("%s", message.bytes);
        free(message.bytes);
    }
    free(is_logged);
}
