package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"maki/providers/registry"
	"maki/session"
)

func (a *app) authCommand() *cobra.Command {
	return group("auth", "Save, remove and list providers' keys",
		&cobra.Command{
			Use: "login [provider]", Short: "Save a provider's key, typed or piped in",
			Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeProviders, RunE: a.login,
		},
		&cobra.Command{
			Use: "logout <provider>", Short: "Remove a provider's saved key",
			Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeProviders, RunE: a.logout,
		},
		&cobra.Command{Use: "status", Short: "Show where each provider's key comes from", Args: cobra.NoArgs, RunE: a.authStatus},
	)
}

func (a *app) login(cmd *cobra.Command, args []string) error {
	catalog, err := a.host.Catalog()
	if err != nil {
		return err
	}
	accounts := catalog.Accounts()
	var slug string
	if len(args) > 0 {
		slug = args[0]
	} else if a.settings.Model != "" {
		slug = catalog.Describe(a.settings.Model).Provider
	} else if slug, err = pickProvider(cmd, accounts); err != nil {
		return err
	}
	catalog.Await(cmd.Context(), slug)
	accounts = catalog.Accounts(slug)
	i := slices.IndexFunc(accounts, func(account registry.Account) bool { return account.Slug == slug })
	if i < 0 {
		return cmp.Or(catalog.Check(slug), session.Invalid("%q is not a provider's name", slug))
	}
	plugin := catalog.PluginOf(slug)
	if plugin != nil && plugin.Login != nil {
		return plugin.Login(cmd.Context(), terminal(cmd))
	}
	if plugin != nil && plugin.LoginURL != "" {
		fmt.Fprintln(os.Stderr, "Get a key at", plainText(plugin.LoginURL))
	}
	key, err := ask(cmd.Context(), accounts[i].Name+" API key: ", true)
	if err != nil {
		return err
	}
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return session.Invalid("no usable key was given; type it, or pipe it to `maki auth login %s`", slug)
	}
	if err := catalog.SaveKey(slug, key); err != nil {
		return err
	}
	fmt.Printf("Saved the key for %s.\n", slug)
	if accounts[i].Key == registry.FromEnv {
		fmt.Printf("%s is set, and is used in its place.\n", accounts[i].KeyVar)
	}
	return nil
}

func terminal(cmd *cobra.Command) registry.Terminal {
	return registry.Terminal{
		Print: func(line string) { fmt.Println(plainText(line)) },
		Ask: func(label string, secret bool) (string, error) {
			return ask(cmd.Context(), strings.TrimRight(plainText(label), ": ")+": ", secret)
		},
	}
}

func pickProvider(cmd *cobra.Command, accounts []registry.Account) (string, error) {
	for i, account := range accounts {
		fmt.Fprintf(os.Stderr, "%2d. %s\n", i+1, account.Slug)
	}
	answer, err := ask(cmd.Context(), "Provider: ", false)
	if n, _ := strconv.Atoi(answer); n >= 1 && n <= len(accounts) {
		return accounts[n-1].Slug, err
	}
	if err == nil && !slices.ContainsFunc(accounts, func(account registry.Account) bool { return account.Slug == answer }) {
		err = session.Invalid("name a provider, as in `maki auth login anthropic`") // The answer may have been a key.
	}
	return answer, err
}

func (a *app) logout(cmd *cobra.Command, args []string) error {
	catalog, err := a.host.Catalog()
	if err != nil {
		return err
	}
	catalog.Await(cmd.Context(), args[0])
	forgot, err := catalog.ForgetKey(args[0])
	if err != nil {
		return err
	}
	if plugin := catalog.PluginOf(args[0]); plugin != nil && plugin.Logout != nil {
		return plugin.Logout(cmd.Context(), terminal(cmd))
	}
	if forgot {
		fmt.Printf("Removed the saved key for %s.\n", args[0])
	} else {
		fmt.Printf("There is no saved key for %s.\n", args[0])
	}
	return nil
}

func (a *app) authStatus(cmd *cobra.Command, _ []string) error {
	catalog, err := a.host.Catalog()
	if err != nil {
		return err
	}
	catalog.LoadCached(cmd.Context())
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, account := range catalog.Accounts() {
		status := string(account.Key)
		if account.Key == registry.FromEnv || account.Key == registry.Missing {
			status += " (" + account.KeyVar + ")"
		}
		fmt.Fprintf(out, "%s\t%s\n", account.Slug, status)
	}
	return out.Flush()
}

func (a *app) completeProviders(_ *cobra.Command, args []string, _ string) (slugs []string, _ cobra.ShellCompDirective) {
	if catalog, err := a.host.Catalog(); err == nil && len(args) == 0 {
		for _, account := range catalog.Accounts() {
			slugs = append(slugs, account.Slug)
		}
	}
	return slugs, cobra.ShellCompDirectiveNoFileComp
}
