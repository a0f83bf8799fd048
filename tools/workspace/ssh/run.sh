# Runs $script under $shell in $dir, in a process group of its own. Marks say how
# it went. If $split is set, its errors stay apart from its output.
#
# The channel's input is its lifeline: if that ends, by a cancel or a drop, so
# does the group. A line on it says that the command has been seen to exit. What
# it left running is then watched from the background, which frees the channel.

cd -- "$dir" 2>/dev/null || { mark nodir; exit; }
exec 3<&0 4>&1 5>&2 2>/dev/null

# Under sshd, bash would read ~/.bashrc once more, and print what that prints.
case $shell in *bash) options=--norc ;; *) options= ;; esac

run() {
	began=$(date +%s.%N)
	if command -v setsid >/dev/null; then set -- setsid; else set -m; set --; fi
	"$@" sh -c 'echo $$ >&6; exec "$@" 2>&7 3<&- 4>&- 5>&- 6>&- 7>&- 8>&-' sh "$shell" $options -c -- "$script" </dev/null
	status=$?
	[ -z "$split" ] || mark >&7
	mark exit $status $began "$(date +%s.%N)"
}

# What is left running must be able to print after the channel has closed.
drain() { { { cat || exec cat >/dev/null; } <&9 3<&- 4>&- 5>&- 6>&- 8>&- 9<&- & } 9<&0; }

alive() { kill -0 -$group || pgrep -s $group >/dev/null; }

# timeout(1) and job control make groups of their own, within the session.
signal() { kill -$1 -$group; pkill -$1 -s $group; }

end() {
	# With no setsid and no job control, the group is the channel's.
	kill -0 $group && ! kill -0 -$group && kill -KILL -$$
	signal TERM
	for pause in 0.01 0.04 0.15 0.3 0.5; do
		alive || return
		sleep $pause || { sleep 1; break; }
	done
	signal KILL
}

# outlast ends the group with the connection, or when told to. It is told by URG,
# which does no harm should its process id have passed to another.
outlast() {
	trap 'end; exit' URG
	mark left "$(exec sh -c 'echo $PPID')"
	exec >/dev/null
	kill -0 $PPID && server=$PPID || server=0
	while alive; do
		kill -0 $server || { end; exit; }
		sleep 1 &
		wait $!
	done
}

watch() {
	if ! read -r group; then
		mark over
	elif ! read -r seen <&3; then
		end
		mark over
	elif alive; then
		outlast 3<&- 4>&- 5>&- &
	else
		mark over
	fi
}

if [ -n "$split" ]; then
	mark >&5
	{ { run 7>&1 >&8 | drain >&5; } 8>&1 | drain >&4; } 6>&1 | watch
else
	{ run 7>&1 | drain >&4; } 6>&1 | watch
fi
exit
