package rpc

import (
	"bytes"
	"strings"
	"testing"

	"go.uber.org/zap"

	"maki/internal/jsonx"
)

// Whatever comes first, the connection lives, and all that it writes is JSON.
func FuzzLines(f *testing.F) {
	for _, line := range []string{"", "{", "[]", "null", `{"id":1,"result":1}`, `{"id":1,"error":3}`, `{"jsonrpc":"2.0","id":"\ud800","method":"m"}`, `{"id":{},"method":"m"}`} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, input string) {
		var out bytes.Buffer
		c := NewConn(strings.NewReader(input+"\n"+`{"jsonrpc":"2.0","id":-7,"method":"last"}`), &out, zap.NewNop())
		c.Start(func(req Request) { c.Reply(req, req.Method, nil) })
		<-c.InputEnded()
		c.Close(t.Context())
		for line := range bytes.Lines(out.Bytes()) {
			if !jsonx.Valid(line) {
				t.Errorf("wrote %q", line)
			}
		}
		if !strings.HasSuffix(out.String(), `{"jsonrpc":"2.0","id":-7,"result":"last"}`+"\n") {
			t.Errorf("wrote %q", out.String())
		}
	})
}
