package luaplugins

import (
	"slices"
	"strings"

	"maki/luaplugins/pack"
	"maki/tools"
)

// This file keeps a plugin from having others do what it may not do itself.

// capability is the permission that a tool stands for, or 0 if it declares none.
func (rt *runtime) capability(t *tools.Tool) pack.Grants {
	switch own := rt.luaTool(t); {
	case own != nil:
		return own.grant
	case tools.IsMCP(t.Name), strings.HasPrefix(t.Name, tools.RemotePrefix): // Another program does the work.
		return pack.Run
	}
	switch t.Kind {
	case tools.Reads, tools.Searches:
		return pack.FSRead
	case tools.Edits, tools.Moves:
		return pack.FSWrite
	case tools.Executes:
		return pack.Run
	case tools.Fetches:
		return pack.Net
	}
	return 0
}

// price is what an owner must hold to have a tool used on its behalf.
func (rt *runtime) price(t *tools.Tool) pack.Grants {
	switch own, grant := rt.luaTool(t), rt.capability(t); {
	case grant != 0:
		return grant
	case own != nil:
		return own.o.Grants & everything // There is no telling which of them it uses.
	case t.Name == "todo_write", t.Name == "question":
		return 0
	case t.Name == "task":
		return everything
	}
	return pack.Agent
}

// commandPrice is what a plugin needs to run one of Maki's own commands. The
// rest, and a goal's flags, act with the user's own authority.
func commandPrice(name, args string) (price pack.Grants, allowed bool) {
	const prompting = pack.Agent | pack.SessionWrite
	switch {
	case slices.Contains([]string{"help", "status", "usage", "context", "permissions", "pins", "changes"}, name):
		return 0, true
	case name == "model", name == "provider":
		return pack.SessionSettings, true
	case name == "monitors", name == "tasks":
		return pack.Run, true
	case name == "goal":
		return prompting, strings.IndexAny(args, "-—–") != 0 && !strings.HasPrefix(strings.ToLower(args), "resume")
	}
	return prompting, slices.Contains([]string{"compact", "pin", "unpin", "init", "review"}, name) || strings.Contains(name, ":")
}

// mayUse returns why a tool cannot be used on the owner's behalf, if it cannot.
func (o *owner) mayUse(t *tools.Tool) error {
	var hosts []string
	if own := o.rt.luaTool(t); own != nil {
		hosts = own.o.Hosts
	}
	return o.mayBorrow(o.rt.price(t), hosts)
}

// mayBorrow is may for work that another does, which reaches some hosts, or with nil all.
func (o *owner) mayBorrow(price pack.Grants, hosts []string) error {
	if err := o.may(price); err != nil || o.Grants.Has(pack.Run) { // A process reaches every host.
		return err
	}
	if more := (pack.Request{Grants: price, Hosts: hosts}).Beyond(o.Request); more != nil {
		return misusef("permission denied: it can reach %s, which is beyond this plugin's net_hosts", more[0])
	}
	return nil
}
