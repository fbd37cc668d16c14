# shellcheck shell=sh
# FORWARDING SSH ARGUMENT...: runs that ssh through the user's open master connection, with a remote
# forwarding for as long as it lasts. The master would otherwise keep the port open.
forwarding=$1 ssh=$2
shift 2
socket=$("$ssh" -G "$@" </dev/null 2>/dev/null | sed -n 's/^controlpath //p')

# Without the user's configuration, whose forwardings would be opened and cancelled with ours.
ask_master() {
    "$ssh" -F/dev/null -S"$socket" -O"$1" -R"$forwarding" host </dev/null
}

if [ ! -S "$socket" ]; then
    echo "If a login needs a password or a second factor, open a ControlMaster to this host first." >&2
    exit 255
fi
trap : HUP INT TERM
ask_master forward || exit
"$ssh" "$@"
status=$?
ask_master cancel >/dev/null 2>&1
exit "$status"
