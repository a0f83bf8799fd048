package luaplugins

import (
	"cmp"
	"fmt"

	lua "github.com/yuin/gopher-lua"

	"maki/internal/config"
	"maki/luaplugins/pack"
	"maki/session"
	"maki/tools"
)

func toolContextAPI() topic {
	ignored := func(*toolCall, ...lua.LValue) {}
	return topic{"A tool's ctx", "", []*function{
		def("Ctx:session_id()", func(t *toolCall) string { return t.seat.s.ID }, "The session of the call."),
		def("Ctx:task_id()", func(t *toolCall) string { return cmp.Or(t.about().Task, "main") }, "`main`, or the subagent that made the call."),
		def("Ctx:tool_use_id()", func(t *toolCall) *string { return nonEmpty(t.about().ID) }, "The id of the call."),
		def("Ctx:audience()", (*toolCall).audience, "`main`, `research_sub` or `general_sub`."),
		def("Ctx:workflow()", func(*toolCall) bool { return false }, "Always false."),
		def("Ctx:finish(result)", (*toolCall).finish, "Ends the call with a result. It throws if called twice."),
		def("Ctx:set_deadline(seconds, opts?)", (*toolCall).setDeadline, "Has the call time out. It throws if called twice."),
		def("Ctx:cancelled()", func(t *toolCall) bool { return t.errand != nil && t.failure() != nil }, "Whether the call has been cancelled or has timed out."),
		def("Ctx:config(key?, default?)", (*toolCall).config, "The agent table of maki.setup, or one of its values."),
		def("Ctx:tool_output_lines()", func(_ *toolCall, c *call) map[string]int { return c.rt.outputLines }, "`ui.tool_output_lines` of maki.setup."),
		def("Ctx:output_mode()", (*toolCall).outputMode, "`compact` if a model gets the result, `full` if code does."),
		def("Ctx:live_buf(buf)", (*toolCall).show, "Shows a buffer's lines to the user as they come."),
		def("Ctx:record_read(path)", (*toolCall).recordRead, "Notes that the model has seen a file as it is now.").waits(),
		def("Ctx:check_before_edit(path)", (*toolCall).checkBeforeEdit, "Fails if the file has changed since the model saw it.").waits(),
		def("Ctx:can_write(path)", (*toolCall).canWrite, "Whether plan mode and the deny rules let a file be written.").waits(),
		def("Ctx:load_instructions(dir)", (*toolCall).loadInstructions, "The instruction files down to a folder that the model has not had yet. It needs fs_read.").waits(),
		def("Ctx:is_instruction_file(name)", func(_ *toolCall, name string) bool { return tools.IsInstructionFile(name) }, "Whether a file is named as AGENTS.md and its like are."),
		def("Ctx:backgrounded()", func(*toolCall) bool { return false }, "Always false."),
		def("Ctx:on_background(...)", ignored, "Has no effect."), def("Ctx:state(...)", ignored, "Has no effect."), def("Ctx:restore_reason(...)", ignored, "Has no effect."),
		def("Ctx:set_movable(...)", ignored, "Has no effect."), def("Ctx:set_parts(...)", ignored, "Has no effect."), def("Ctx:report_part(...)", ignored, "Has no effect."),
	}}
}

func (t *toolCall) finish(value lua.LValue) error {
	if t.errand == nil {
		return errNotRunning
	}
	if t.finishCalled {
		return misusef("it has been called already")
	}
	if err := t.take(value); err != nil {
		return misuse{err}
	}
	t.finishCalled = true
	return nil
}

type deadlineOptions struct {
	Expire string `lua:"expire" oneof:"timeout background"`
}

func (t *toolCall) setDeadline(seconds float64, _ deadlineOptions) error {
	if t.errand == nil {
		return errNotRunning
	}
	if t.deadlineSet {
		return misusef("it has been called already")
	}
	t.deadlineSet = true
	t.limit(seconds)
	return nil
}

func (t *toolCall) about() *session.Use { return cmp.Or(t.use, &session.Use{Audience: tools.Main}) }

func (t *toolCall) audience() string {
	switch t.about().Audience {
	case tools.Main:
		return "main"
	case tools.General:
		return "general_sub"
	case tools.Research:
		return "research_sub"
	}
	return ""
}

func (t *toolCall) outputMode() string {
	if t.about().Depth > 0 && !t.use.Compact {
		return "full"
	}
	return "compact"
}

func (t *toolCall) config(c *call, key string, fallback lua.LValue) lua.LValue {
	agent := t.seat.s.Settings().Agent
	all := c.encode(agent).(*lua.LTable)
	all.RawSetString("compaction_buffer", lua.LString(fmt.Sprintf("%d%%", cmp.Or(agent.CompactionBuffer.Percent, config.DefaultBufferPercent))))
	if tokens := agent.CompactionBuffer.Tokens; tokens > 0 {
		all.RawSetString("compaction_buffer", lua.LNumber(tokens))
	}
	if key == "" {
		return all
	}
	if value := all.RawGetString(key); value != lua.LNil && value != lua.LString("") {
		return value
	}
	return fallback
}

func (t *toolCall) watch(path string) (*tools.Watched, error) {
	if t.use == nil {
		return nil, errNotRunning
	}
	return t.use.Env().Watch(path)
}

func (t *toolCall) recordRead(c *call, path string) error {
	file, err := t.watch(path)
	if err == nil {
		t.use.Env().Remember(file.Saw(c.ctx))
	}
	return err
}

func (t *toolCall) checkBeforeEdit(c *call, path string) error {
	file, err := t.watch(path)
	if err != nil {
		return err
	}
	return file.Check(c.ctx)
}

func (t *toolCall) canWrite(path string) bool {
	file, err := t.watch(path)
	return err == nil && t.seat.s.Forbids("write", &tools.Call{Needs: []tools.Need{{Action: tools.Write, Path: file.Path}}}) == nil
}

func (t *toolCall) loadInstructions(c *call, dir string) ([]tools.Instruction, error) {
	if t.tool == nil {
		return nil, errNotRunning
	}
	if err := t.tool.o.may(pack.FSRead); err != nil {
		return nil, err
	}
	folder, err := t.watch(dir)
	if err != nil {
		return nil, err
	}
	return folder.Instructions(c.ctx), nil
}
