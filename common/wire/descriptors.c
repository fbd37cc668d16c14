#include "common/wire/descriptors.h"

#include "common/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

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

static bool add_to_set(int set_fd, int fd)
{
    struct epoll_event readable = {.events = EPOLLIN};
    return fd < 0 || epoll_ctl(set_fd, EPOLL_CTL_ADD, fd, &readable) == 0;
}

int join_descriptors(int fd, int other_fd)
{
    int set_fd = epoll_create1(EPOLL_CLOEXEC);
    if (set_fd < 0 || (add_to_set(set_fd, fd) && add_to_set(set_fd, other_fd)))
        return set_fd;
    close(set_fd);
    return -1;
}

uint64_t raise_descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}
