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

# is_intact FILE CHECKSUM
is_intact() {
    [ -x "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]
}

# has_room BYTES: false only if df says so. Quotas show when a write fails.
has_room() {
    df -Pk "$cache" 2>/dev/null |
        awk -v bytes="$1" 'NR == 2 && $2 > 0 && $4 * 1024 < bytes { print "full" }' 2>/dev/null |
        { ! read -r _; }
}

# receive NUMBER BYTES: into $part. All the bytes are read, even if they cannot be stored.
receive() {
    echo "orderstorm:send $1"
    head -c "$2" | { cat >"$part" || cat >/dev/null; }
}

# publish FILE CHECKSUM: hosts may share a home folder, so files appear whole. ln replaces none:
# over NFS, that would take the file from under an agent that has it mapped.
publish() {
    ln "$part" "$1" 2>/dev/null || is_intact "$1" "$2" || mv -f "$part" "$1"
}

# fetch NUMBER NAME BYTES CHECKSUM. On a noexec file system, no file passes -x.
fetch() {
    is_intact "$cache/$2" "$4" && return
    part=$(mktemp "$cache/.part.XXXXXX") || return
    chmod 700 "$part" && [ -x "$part" ] && receive "$1" "$3" && is_intact "$part" "$4" &&
        publish "$cache/$2" "$4"
    stored=$?
    rm -f "$part"
    return "$stored"
}

# Hashing the files costs more than the login, so it is done again only when the folder has changed.
fetch_unless_checked() {
    [ -x "$cache/orderstorm-agent" ] &&
        changed=$(find "$cache" -newer "$cache/.checked" -o -size 0 2>/dev/null) &&
        [ -z "$changed" ] && return
    fetch_all || return
    echo checked 2>/dev/null >"$cache/.checked" || true # a full folder costs the next hashing
}

# fill_cache CHECKSUM BYTES: sets $cache to a folder that no other user can write, and in which
# fetch_all succeeded. A folder that is too small is not filled to the brim first.
fill_cache() {
    umask 077
    usual=${XDG_CACHE_HOME:-$HOME/.cache}/orderstorm
    temporary=${TMPDIR:-/tmp}/orderstorm-$(id -u)
    for parent in "$usual" "$temporary"; do
        cache=$parent/$1
        # shellcheck disable=SC3067 # dash, bash and busybox all have -O
        mkdir -p "$parent" 2>/dev/null && [ ! -L "$parent" ] && [ -O "$parent" ] &&
            mkdir -p "$cache" 2>/dev/null &&
            { [ -e "$cache/orderstorm-agent" ] || has_room "$2"; } && fetch_unless_checked && return
    done
    fail "$usual and $temporary are each full, noexec or not yours to write;" \
        "make room, set XDG_CACHE_HOME here, or use --agent-path"
}

# The libraries that are sent may be unable to load this host's NSS modules, and look for CAs where
# the controller's system keeps them. So they are told what this host's own tools know.
describe_host() {
    user=$(id -un 2>/dev/null) && export PGUSER="${PGUSER:-$user}"
    export PGPASSFILE="${PGPASSFILE:-$HOME/.pgpass}" # libpq before 15 asks NSS for the home folder
    for authorities in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt \
        /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem; do
        [ -r "$authorities" ] && export SSL_CERT_FILE="${SSL_CERT_FILE:-$authorities}"
    done
}

# check_installed PATH
check_installed() {
    found=$(command -v "$1") && [ -x "$found" ] && return
    fail "$1 is not a program on this host; install it, or drop --agent-path to have it sent"
}
