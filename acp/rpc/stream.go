package rpc

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sourcegraph/jsonrpc2"

	"maki/internal/jsonx"
	"maki/internal/lines"
)

// MaxMessage is the size of the largest message that is accepted.
const MaxMessage = 64 << 20

// stream is a jsonrpc2.ObjectStream. It shows the library only a stub of each
// message that it reads, and keeps the real one beside it.
type stream struct {
	in                          *lines.Reader
	out                         *outbox
	started, inputEnded, closed chan struct{}
	throttled                   bool

	// The message just read. The library's read loop alone uses these.
	request Request
	result  json.RawMessage

	// The message about to be written. The library's send lock guards these.
	sendingRequest  *jsonrpc2.Request
	sendingResponse *jsonrpc2.Response
}

func newStream(in io.Reader, out io.Writer) *stream {
	return &stream{
		in: lines.NewReader(in, MaxMessage), out: newOutbox(out),
		started: make(chan struct{}), inputEnded: make(chan struct{}), closed: make(chan struct{}),
	}
}

type envelope struct {
	Version jsonx.Raw `json:"jsonrpc"`
	ID      jsonx.Raw `json:"id"`
	Method  jsonx.Raw `json:"method"`
	Params  jsonx.Raw `json:"params"`
	Result  jsonx.Raw `json:"result"`
	Error   jsonx.Raw `json:"error"`
}

// ReadObject answers bad lines itself, and returns with the next good one.
func (s *stream) ReadObject(v any) error {
	<-s.started
	s.request, s.result = Request{}, nil
	for {
		if s.throttled {
			s.out.awaitRoom()
		}
		line, size, err := s.in.Next()
		if err != nil {
			s.in.Release()
			// The library would close at once, and drop the answers still owed.
			close(s.inputEnded)
			<-s.closed
			return io.EOF
		}
		var stub []byte
		if size > MaxMessage {
			stub = s.refuseOversize(line)
		} else if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) > 0 {
			stub = s.accept(line)
		}
		if stub != nil {
			return v.(json.Unmarshaler).UnmarshalJSON(stub)
		}
	}
}

// accept returns the stub of a message, or nil if there is nothing to dispatch.
func (s *stream) accept(line []byte) (stub []byte) {
	var m envelope
	if err := jsonx.Unmarshal(line, &m); err != nil {
		if jsonx.Valid(line) {
			return s.refuse(nil, Errorf(CodeInvalidRequest, "a message must be one JSON object; batches are not supported"))
		}
		return s.refuse(nil, Errorf(CodeParse, "the line is not valid JSON (%s); send one message on each line", jsonx.Explain(jsonx.Unmarshal(line, new(jsonx.Raw)))))
	}
	if m.Method == nil && (m.Result != nil || m.Error != nil) {
		return s.response(m)
	}
	var version, method string
	switch {
	case m.ID != nil && !usableID(m.ID):
		return s.refuse(nil, Errorf(CodeInvalidRequest, "id must be a string or an integer"))
	case jsonx.Unmarshal(m.Version, &version) != nil || version != "2.0":
		return s.refuse(m.ID, Errorf(CodeInvalidRequest, `a message needs "jsonrpc": "2.0"`))
	case jsonx.Unmarshal(m.Method, &method) != nil || method == "":
		return s.refuse(m.ID, Errorf(CodeInvalidRequest, "a request needs a method, as a string"))
	}
	s.request = Request{ID: m.ID, Method: method, Params: m.Params}
	return []byte(`{"method":"request"}`)
}

func usableID(id jsonx.Raw) bool {
	return id.Kind() == '"' || id.Kind() == 'n' || id.Kind() == '0' && !bytes.ContainsAny(id, ".eE")
}

// response drops an answer that cannot be to a call of ours. Answering it could start an endless exchange.
func (s *stream) response(m envelope) (stub []byte) {
	id, err := strconv.ParseUint(string(m.ID), 10, 63)
	if err != nil {
		return nil
	}
	answer := jsonrpc2.Response{ID: jsonrpc2.ID{Num: id}, Result: &json.RawMessage{'0'}}
	if s.result = json.RawMessage(m.Result); m.Result == nil || m.Error != nil && m.Error.Kind() != 'n' {
		var failure struct {
			Code    int64     `json:"code"`
			Message string    `json:"message"`
			Data    jsonx.Raw `json:"data"`
		}
		var data struct {
			Details string `json:"details"` // The TypeScript SDK puts the cause here, under "Internal error".
		}
		_ = jsonx.Unmarshal(m.Error, &failure)   // However it is written, it is a failure.
		_ = jsonx.Unmarshal(failure.Data, &data) // It may have any shape.
		answer.Result, answer.Error = nil, &Error{Code: failure.Code, Message: strings.TrimSuffix(failure.Message+": "+data.Details, ": ")}
	}
	return jsonx.Append(nil, answer)
}

func (s *stream) attachResult(_ *jsonrpc2.Request, resp *jsonrpc2.Response) {
	if resp != nil && resp.Error == nil {
		resp.Result = new(s.result)
	}
}

// refuseOversize fails whatever the start of a message shows to be waiting on it.
func (s *stream) refuseOversize(head []byte) (stub []byte) {
	refusal := Errorf(CodeInvalidRequest, "the message is too large: the limit is %d MiB", MaxMessage>>20)
	var id jsonx.Raw
	in := jsontext.NewDecoder(bytes.NewBuffer(head[:4<<10]))
	_, err := in.ReadToken()
	for err == nil {
		var name jsontext.Token
		switch name, err = in.ReadToken(); {
		case err != nil:
		case name.String() == "result":
			return s.response(envelope{ID: id, Error: jsonx.Append(nil, refusal)})
		case name.String() == "id":
			if id, err = in.ReadValue(); err != nil || !usableID(id) {
				id = nil
			}
			id = bytes.Clone(id)
		default:
			err = in.SkipValue()
		}
	}
	return s.refuse(id, refusal)
}

func (s *stream) refuse(id jsonx.Raw, err *Error) (stub []byte) {
	if id == nil {
		id = jsonx.Raw("null")
	}
	s.out.put(`"id":`+string(id)+`,"error":`, jsonx.Append(nil, err))
	return nil
}

func (s *stream) stage(req *jsonrpc2.Request, resp *jsonrpc2.Response) {
	s.sendingRequest, s.sendingResponse = req, resp
}

// WriteObject writes the message that stage has just been given. The id of a
// response holds the request's own id as text, to be echoed byte for byte.
func (s *stream) WriteObject(any) error {
	req, resp := s.sendingRequest, s.sendingResponse
	s.stage(nil, nil)
	switch {
	case req != nil && req.Notif:
		s.out.put(`"method":"`+req.Method+`","params":`, *req.Params)
	case req != nil:
		s.out.put(`"id":`+req.ID.String()+`,"method":"`+req.Method+`","params":`, *req.Params)
	case resp.Error != nil:
		s.out.put(`"id":`+resp.ID.Str+`,"error":`, jsonx.Append(nil, resp.Error))
	default:
		s.out.put(`"id":`+resp.ID.Str+`,"result":`, *resp.Result)
	}
	return nil
}

func (s *stream) Close() error {
	close(s.closed)
	s.out.close()
	return nil
}
