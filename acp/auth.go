package acp

import (
	"context"
	"os"
	"slices"

	"maki/acp/rpc"
	"maki/acp/wire"
	"maki/providers/registry"
	"maki/session"
)

const (
	terminalLogin = "login"
	ownLogin      = "api-key"
)

func (a *agent) authMethods() []wire.AuthMethod {
	can := a.client.ClientCapabilities
	if !can.Auth.Terminal && !can.Meta.TerminalAuth || a.Guest != nil { // A guest's terminal is not on this machine.
		return []wire.AuthMethod{{
			ID: ownLogin, Name: "Use an API key",
			Description: "Run `maki auth login` in a terminal, or set the provider's key variable, and then continue.",
		}}
	}
	login := wire.AuthMethod{ID: terminalLogin, Name: "Log in", Description: "Save a provider's API key."}
	if can.Auth.Terminal {
		login.Type, login.Args = "terminal", []string{"--login"}
	}
	if self, err := os.Executable(); err == nil && can.Meta.TerminalAuth {
		login.Meta.TerminalAuth = &wire.TerminalAuth{Label: "Log in to Maki", Command: self, Args: []string{"acp", "--login"}}
	}
	return []wire.AuthMethod{login}
}

// activeModel returns the providers, and the model that a new session would use.
func (a *agent) activeModel() (*registry.Catalog, string, error) {
	catalog, err := a.host.Catalog()
	if err != nil {
		return nil, "", err
	}
	if spec := a.host.Settings.Model; spec != "" {
		catalog.LoadCached(context.Background())
		return catalog, spec, nil
	}
	return catalog, catalog.Default(context.Background()), nil
}

// authenticate only confirms a login: keys are entered in a terminal, never over the protocol.
func (a *agent) authenticate(_ rpc.Request, p wire.AuthenticateRequest) (any, error) {
	if p.MethodID != terminalLogin && p.MethodID != ownLogin {
		return nil, session.Invalid("unknown methodId %q; use one that initialize lists", p.MethodID)
	}
	catalog, spec, err := a.activeModel()
	if err != nil {
		return nil, err
	}
	return wire.Empty{}, catalog.Check(spec)
}

func (a *agent) authStatus(rpc.Request, wire.Empty) (any, error) { return a.currentAuth(), nil }

func (a *agent) currentAuth() wire.AuthStatus {
	catalog, spec, err := a.activeModel()
	if err != nil {
		return wire.AuthStatus{State: "unknown"}
	}
	status, active := wire.AuthStatus{State: "unauthenticated"}, catalog.Describe(spec).Provider
	for _, account := range catalog.Accounts(active) {
		hasKey := !slices.Contains([]registry.KeySource{registry.Missing, registry.NotNeeded}, account.Key)
		if hasKey {
			status.Accounts = append(status.Accounts, wire.AuthAccount{Label: account.Name, Description: "API key: " + string(account.Key), Active: account.Slug == active})
		}
		if account.Slug == active && hasKey {
			status.State = "authenticated"
		} else if account.Slug == active && account.Key == registry.NotNeeded {
			status.State = "not_required"
		}
	}
	return status
}

// logout forgets the saved key of the provider in use, and leaves the others'.
func (a *agent) logout(rpc.Request, wire.Empty) (any, error) {
	catalog, spec, err := a.activeModel()
	if err != nil || spec == "" {
		return wire.Empty{}, err
	}
	forgot, err := catalog.ForgetKey(catalog.Describe(spec).Provider)
	if forgot {
		a.conn.Notify("auth/status_update", a.currentAuth())
	}
	return wire.Empty{}, err
}
