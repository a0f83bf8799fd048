package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"maki/internal/jsonx"
	"maki/internal/text"
)

var stdin = sync.OnceValue(func() *bufio.Reader { return bufio.NewReader(os.Stdin) })

func interactive() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// interruptible gives up on a read of standard input when a signal comes.
func interruptible(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ask reads one line. On a terminal, a secret one is not echoed.
func ask(ctx context.Context, question string, secret bool) (string, error) {
	read := func() ([]byte, error) { return stdin().ReadBytes('\n') }
	if fd := int(os.Stdin.Fd()); interactive() {
		fmt.Fprint(os.Stderr, question)
		if state, err := term.GetState(fd); err == nil && secret {
			defer fmt.Fprintln(os.Stderr)
			defer term.Restore(fd, state) //nolint:errcheck // In case of Ctrl-C; nothing more can be done.
			read = func() ([]byte, error) { return term.ReadPassword(fd) }
		}
	}
	line, err := interruptible(ctx, read)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.TrimSpace(text.Decode(line)), err
}

func (a *app) warn(warning string) {
	fmt.Fprintln(os.Stderr, "maki: warning:", a.secrets.Mask(warning))
}

var errDeclined = errors.New("nothing was changed")

func askYes(ctx context.Context, question string) (bool, error) {
	answer, err := ask(ctx, question+" [y/N] ", false)
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes"), err
}

func confirm(ctx context.Context, question string) error {
	yes, err := askYes(ctx, question)
	if err == nil && !yes {
		return errDeclined
	}
	return err
}

// plainText keeps a package's text from moving the cursor.
func plainText(s string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\t' || r >= 0x7f && r < 0xa0 {
			return -1
		}
		return r
	}, s)
}

func printJSON(v any) error {
	out := jsonx.Raw(jsonx.Append(nil, v))
	if err := out.Indent(jsontext.WithIndent("  ")); err != nil {
		return err
	}
	_, err := fmt.Println(string(out))
	return err
}
