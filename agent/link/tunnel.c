#include "agent/link/tunnel.h"

#include "common/wire/tunnel.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

int tunnel_follow(void)
{
    if (!getenv(TUNNEL_VARIABLE))
        return -1;
    sigset_t signals;
    sigemptyset(&signals);
    for (int i = 0; i < SPARE_TUNNEL_PORTS; i++)
        sigaddset(&signals, FIRST_TUNNEL_SIGNAL + i);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int tunnel_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (tunnel_fd >= 0)
        dprintf(STDOUT_FILENO, TUNNEL_PID_LINE "%d\n", getpid());
    return tunnel_fd;
}

uint16_t tunnel_take_port(int tunnel_fd, uint16_t first_port)
{
    uint16_t port = 0;
    struct signalfd_siginfo announcement;
    while (tunnel_fd >= 0 && read(tunnel_fd, &announcement, sizeof announcement) > 0)
        port = (uint16_t)(first_port + 1U + announcement.ssi_signo - FIRST_TUNNEL_SIGNAL);
    return port;
}
