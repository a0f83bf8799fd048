# Lists the tree at $start, as records that each end in a NUL and begin with their kind:
#
#   d  a folder            f  a file            i  an ignore file, and then its content
#   p  a folder left out   o  anything else     g  a .git in or above $start
#   u  one not readable                         m  the files that $sift chose, one a line
#
# The arguments are the folders from the root down to $start. `list` runs find.

dump='for file; do
	printf "i%s\0" "$file"
	while IFS= read -r line || [ -n "$line" ]; do printf "%s\n" "$line"; done <"$file"
	printf "\0"
done'

above() {
	[ -f "$1" ] && [ ! -h "$1" ] && set -- "$1" && eval "$dump"
}

# Folders that a plain rule ignores are left out. That is only a guess: should
# the real rules want one of them, the survey is made again with $guess false.
folders=$#
for dir; do
	[ -e "$dir/.git" ] && printf 'g%s\0' "$dir/.git"
	[ -h "$dir/.git" ] || [ -h "$dir/.git/info" ] || above "$dir/.git/info/exclude"
	[ "$dir" = "$start" ] || { above "$dir/.gitignore"; above "$dir/.ignore"; }
	$guess && [ -f "$dir/.gitignore" ] && [ ! -h "$dir/.gitignore" ] && while IFS= read -r rule || [ -n "$rule" ]; do
		rule=${rule%/}
		case $rule in
		'' | *[!A-Za-z0-9_./-]*) ;;
		*/*) set -- "$@" -o -path "$dir/${rule#/}" ;;
		*) set -- "$@" -o -name "$rule" ;;
		esac
	done <"$dir/.gitignore"
done
shift $folders
list "$@"
