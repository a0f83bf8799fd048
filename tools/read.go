package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"maki/internal/lines"
	"maki/internal/text"
	"maki/providers"
	"maki/tools/search"
	"maki/tools/workspace"
)

type readInput struct {
	Path   string `json:"path" jsonschema:"minLength=1"`
	Offset int    `json:"offset,omitempty" jsonschema:"minimum=0,description=First line; counts from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"minimum=0,description=Number of lines"`
}

// maxWholeRead is the size above which a file is streamed, not loaded.
const maxWholeRead = 8 << 20

var imageExtensions = []string{".png", ".jpg", ".jpeg", ".gif", ".webp"}

func readTool() *Tool {
	return Define(Tool{Name: "read", Kind: Reads, ReadOnly: true},
		"Read a text file as numbered lines (`N: text`), up to {lines} at a time, or view a png, jpeg, gif or webp image.",
		func(env *Env, in readInput) (*Call, error) {
			t, err := env.locate(in.Path)
			if err != nil {
				return nil, err
			}
			return &Call{
				View:  env.view("Read "+t.name, Location{t.Abs, in.Offset}),
				Needs: t.need(Read),
				Run: func(ctx context.Context, _ func(string)) (result Result, err error) {
					var nested []folderInstructions
					env.overlap(2, func(i int) {
						if i == 0 {
							result, err = env.read(ctx, t, in)
						} else {
							nested = env.nestedInstructions(ctx, t.Path)
						}
					})
					if err != nil {
						return Result{}, t.fail(err)
					}
					result.Text += t.note + env.unseen(nested, result.Saw)
					return result, nil
				},
			}, nil
		})
}

func (e *Env) read(ctx context.Context, t target, in readInput) (Result, error) {
	info, err := e.Workspace.Stat(t.Real)
	if err == nil && info.IsDir() {
		return Result{}, errors.New("is a directory; use " + e.toolName("list"))
	}
	isImage := slices.Contains(imageExtensions, strings.ToLower(filepath.Ext(t.Abs)))
	if err == nil && isImage && info.Size() > providers.MaxImageBytes {
		return Result{}, fmt.Errorf("the image has %d bytes, and models take at most %d; scale it down first", info.Size(), providers.MaxImageBytes)
	}
	if most := e.limits().read.MaxBytes; err == nil && isImage && e.Remote() != nil && info.Size() > int64(most) {
		return Result{}, fmt.Errorf("the image has %d bytes, and max_read_bytes lets one call carry %d", info.Size(), most)
	}
	if err == nil && info.Size() > maxWholeRead && workspace.Regular(info) == nil {
		return e.readLarge(ctx, t, in, info)
	}
	file, err := e.Workspace.Load(ctx, t.Path)
	if err != nil {
		return Result{}, err
	}
	result := Result{Saw: map[string]string{t.Real: contentVersion(file.Data)}}
	if mediaType := providers.ImageType(file.Data); isImage && mediaType != "" {
		result.Text = fmt.Sprintf("%s (%s, %d bytes)", t.name, mediaType, len(file.Data))
		result.Image = providers.NewImage(mediaType, file.Data)
		return result, nil
	}
	if err := requireText(file.Data); err != nil {
		return Result{}, err
	}
	total := bytes.Count(file.Data, []byte("\n"))
	if len(file.Data) > 0 && file.Data[len(file.Data)-1] != '\n' {
		total++
	}
	result.Text, err = e.number(bytes.NewReader(file.Data), in, total)
	if file.Diverged {
		result.Text += "\n[This is the file on disk. The editor's buffer differs, and may have unsaved changes.]"
	}
	return result, err
}

func (e *Env) readLarge(ctx context.Context, t target, in readInput, info fs.FileInfo) (Result, error) {
	file, err := e.Workspace.Open(t.Real)
	if err != nil {
		return Result{}, err
	}
	defer file.Close()
	buffered := bufio.NewReaderSize(cancellable{ctx, file}, 64<<10)
	head, _ := buffered.Peek(8 << 10) // An error shows again below.
	if err := requireText(head); err != nil {
		return Result{}, err
	}
	numbered, err := e.number(buffered, in, 0)
	return Result{Text: numbered, Saw: map[string]string{t.Real: statVersion(info)}}, err
}

// cancellable stops a long read, even inside one line.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (r cancellable) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

func requireText(data []byte) error {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")), bytes.HasPrefix(data, []byte("\xfe\xff")):
		return errors.New("is encoded in UTF-16, which this tool cannot handle; convert it with iconv first")
	case search.IsBinary(data):
		return errors.New("is a binary file, not text")
	}
	return nil
}

// number returns the lines that in asks for. Total is 0 if they were not counted.
func (e *Env) number(r io.Reader, in readInput, total int) (string, error) {
	const slack = 4 << 10 // So that a secret across the cut is still masked.
	limits := e.limits()
	source := lines.NewReader(r, limits.readLine+slack)
	defer source.Release()
	first := max(1, in.Offset)
	out := page{Output: limits.read}
	for n := 1; ; n++ {
		line, size, err := source.Next()
		switch {
		case errors.Is(err, io.EOF) && n == 1:
			return "[The file is empty.]", nil
		case errors.Is(err, io.EOF) && n <= first:
			return "", fmt.Errorf("offset %d is past the end: there are %s", first, text.Count(n-1, "line"))
		case errors.Is(err, io.EOF):
			return out.String(), nil
		case err != nil:
			return "", err
		case n < first:
			continue
		case n == 1:
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		line, clipped := e.Secrets.MaskBytes(bytes.TrimSuffix(line, []byte("\r"))), ""
		if len(line) > limits.readLine {
			line, clipped = text.Head(line, limits.readLine), fmt.Sprintf("… [line truncated: it has %d bytes]", size)
		}
		if in.Limit > 0 && n-first >= in.Limit || !out.add(strconv.Itoa(n), ": ", strings.ToValidUTF8(string(line), "\uFFFD"), clipped) {
			if total > 0 {
				out.note("Lines %d-%d are not shown. Use offset=%[1]d to read on.", n, total)
			} else {
				out.note("Lines from %d on are not shown. Use offset=%[1]d to read on.", n)
			}
			return out.String(), nil
		}
	}
}
