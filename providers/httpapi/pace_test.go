package httpapi

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEachPieceIsPaced(t *testing.T) {
	waits := 0
	ctx := WithPace(t.Context(), func(context.Context) { waits++ })
	if got, err := io.ReadAll(paced(ctx, iotest.OneByteReader(strings.NewReader("abc")))); string(got) != "abc" || err != nil || waits < 3 {
		t.Errorf("got %q and %v after %d waits", got, err, waits)
	}
}
