package acp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"maki/acp/rpc"
	"maki/acp/wire"
)

// How long an editor may take. A write may run a formatter, or ask the user.
const (
	readTimeout  = 15 * time.Second
	writeTimeout = 5 * time.Minute
)

// ReadBuffer implements workspace.Buffers.
func (t *thread) ReadBuffer(ctx context.Context, path string) (string, error) {
	if !t.can.FS.ReadTextFile {
		return "", errors.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var resp wire.FileResponse
	err := t.conn.Call(ctx, "fs/read_text_file", wire.FileRequest{SessionRequest: wire.SessionRequest{SessionID: t.id}, Path: path}, &resp)
	if err != nil || resp.Content == nil {
		return "", errors.Join(errors.ErrUnsupported, err)
	}
	return *resp.Content, nil
}

// WriteBuffer implements workspace.Buffers.
func (t *thread) WriteBuffer(ctx context.Context, path, text string) error {
	if !t.can.FS.WriteTextFile {
		return errors.ErrUnsupported
	}
	limited, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := t.conn.Call(limited, "fs/write_text_file", wire.FileRequest{SessionRequest: wire.SessionRequest{SessionID: t.id}, Path: path, Content: &text}, nil)
	refusal, refused := errors.AsType[*rpc.Error](err)
	switch {
	case err == nil:
		return nil
	case refused && (refusal.Code == rpc.CodeNotFound || refusal.Code == rpc.CodeNoMethod): // Outside what it calls the project.
		return errors.ErrUnsupported
	case refused:
		return fmt.Errorf("the editor did not write it: %s", refusal.Message)
	}
	return errors.New("the editor did not confirm the write, so it may or may not have happened")
}
