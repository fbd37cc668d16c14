#include "agent/link/tunnel.h"

#include "common/wire/tunnel.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static sigset_t tunnel_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (int i = 0; i < SPARE_TUNNEL_PORTS; i++)
        sigaddset(&signals, FIRST_TUNNEL_SIGNAL + i);
    return signals;
}

bool tunnel_follow(void)
{
    if (!getenv(TUNNEL_VARIABLE))
        return false;
    sigset_t signals = tunnel_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    dprintf(STDOUT_FILENO, TUNNEL_PID_LINE "%d\n", getpid());
    return true;
}

uint16_t tunnel_take_port(uint16_t first_port)
{
    sigset_t signals = tunnel_signals();
    uint16_t port = 0;
    for (int number; (number = sigtimedwait(&signals, NULL, &(struct timespec){0})) > 0;)
        port = (uint16_t)(first_port + 1 + number - FIRST_TUNNEL_SIGNAL);
    return port;
}
