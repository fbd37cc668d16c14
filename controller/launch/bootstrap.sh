# shellcheck shell=sh
# What a host's sh needs in order to start an agent; launcher.c adds the calls. The script, the
# files and the credentials share standard input, and a shell may read ahead, so the controller
# sends nothing more until a line that starts with "orderstorm:" asks for it.

fail() {
    echo "$*" >&2
    exit 1
}

# check_machine 'SYSTEM ARCHITECTURE'
check_machine() {
    [ "$(uname -sm)" = "$1" ] ||
        fail "this host is $(uname -sm) and the controller is $1;" \
            "install the agent here and name it with --agent-path"
}

# open_cache CHECKSUM: sets $cache to a folder that no other user can write.
open_cache() {
    umask 077
    for parent in "${XDG_CACHE_HOME:-$HOME/.cache}/orderstorm" \
        "${TMPDIR:-/tmp}/orderstorm-$(id -u)"; do
        cache=$parent/$1
        # shellcheck disable=SC3067 # dash, bash and busybox all have -O
        mkdir -p "$parent" 2>/dev/null && [ ! -L "$parent" ] && [ -O "$parent" ] &&
            mkdir -p "$cache" 2>/dev/null && [ -w "$cache" ] && return
    done
    fail "no folder can hold the agent; set XDG_CACHE_HOME here, or use --agent-path"
}

# is_intact FILE CHECKSUM
is_intact() {
    [ -x "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]
}

# fetch NUMBER NAME BYTES CHECKSUM. Hosts may share a home folder, so files appear whole.
fetch() {
    is_intact "$cache/$2" "$4" && return
    part=$(mktemp "$cache/.part.XXXXXX") || exit 1
    echo "orderstorm:send $1"
    head -c "$3" >"$part" && chmod 700 "$part" && is_intact "$part" "$4" &&
        mv -f "$part" "$cache/$2" && return
    rm -f "$part"
    fail "could not store $2 in $cache, or not run it there;" \
        "make room, set XDG_CACHE_HOME here, or use --agent-path"
}

# check_installed PATH
check_installed() {
    found=$(command -v "$1") && [ -x "$found" ] && return
    fail "$1 is not a program on this host; install it, or drop --agent-path to have it sent"
}
