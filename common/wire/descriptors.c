#include "common/wire/descriptors.h"

#include "common/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>

bool wait_readable(int fd, int other_fd, int64_t deadline_ns)
{
    struct pollfd fds[] = {{.fd = fd, .events = POLLIN}, {.fd = other_fd, .events = POLLIN}};
    for (;;) {
        int64_t now_ns = clock_now_ns();
        struct timespec left = clock_timespec(deadline_ns > now_ns ? deadline_ns - now_ns : 0);
        int ready = ppoll(fds, 2, &left, NULL);
        if (ready >= 0 || errno != EINTR)
            return ready > 0;
    }
}

uint64_t raise_descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}
