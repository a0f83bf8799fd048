package ssh

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
)

// SFTP takes three round trips to load a file and nine to replace one. On a far
// host the idle shell does either in one. It takes only the plain cases: whatever
// it declines goes to SFTP, which finds the cause.

const maxQuickLoad, maxQuickSave = 1 << 20, 256 << 10

func (l *link) quickShell() *shell {
	if !l.far {
		return nil
	}
	return l.idleShell()
}

func (w *Workspace) loadQuickly(ctx context.Context, file string) (data []byte, ok bool) {
	rel, err := w.relative(file)
	if err != nil {
		return nil, false
	}
	l, err := w.connect(ctx)
	if err != nil {
		return nil, false
	}
	sh := l.quickShell()
	if sh == nil {
		return nil, false
	}
	out := bytes.NewBuffer([]byte{})
	script := refuseLinks(rel) + assign("file", "./"+rel) + `[ -f "$file" ] && exec head -c ` + strconv.Itoa(maxQuickLoad) + ` "$file"`
	status, err := w.askOn(ctx, sh, script, out)
	return out.Bytes(), err == nil && status == 0 && out.Len() < maxQuickLoad
}

const quickSave = `
fail() { rm -f "$temp"; exit 1; }
trap fail HUP PIPE TERM
if [ -e "$file" ]; then
	[ -f "$file" ] && [ -w "$file" ] && [ ! -u "$file" ] && [ ! -g "$file" ] && cp -p "$file" "$temp" || fail
else
	[ -d "$dir" ] || mkdir -p "$dir" || exit
fi
printf "$content" >"$temp" && sync "$temp" && mv -f "$temp" "$file" || fail`

// saveQuickly has changed nothing if it returns false and no error.
func (w *Workspace) saveQuickly(ctx context.Context, l *link, rel, temp string, data []byte) (saved bool, err error) {
	if len(data) > maxQuickSave || !l.gnu { // Another sync(1) would flush every disk.
		return false, nil
	}
	sh := l.quickShell()
	if sh == nil {
		return false, nil
	}
	script := refuseLinks(rel) + assign("file", "./"+rel, "dir", "./"+path.Dir(rel), "temp", "./"+temp, "content", printfFormat(data)) + quickSave
	status, err := w.askOn(ctx, sh, script, io.Discard)
	return err == nil && status == 0, err
}

// printfFormat returns, in plain ASCII, the format with which printf(1) prints data.
func printfFormat(data []byte) string {
	var format strings.Builder
	for i, c := range data {
		if c == '%' || c == '\\' || c == '-' && i == 0 || c > '~' || c < ' ' && c != '\n' && c != '\t' {
			fmt.Fprintf(&format, `\%03o`, c)
		} else {
			format.WriteByte(c)
		}
	}
	return format.String()
}
