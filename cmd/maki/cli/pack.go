package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"maki/luaplugins/pack"
	"maki/session"
)

// packer is `maki pack`.
type packer struct {
	*app
	yes  bool
	spec pack.Spec
}

func (a *app) packCommand() *cobra.Command {
	p := &packer{app: a}
	add := &cobra.Command{Use: "add <url>", Short: "Install a package from git, and load it from now on", Args: cobra.ExactArgs(1), RunE: p.add}
	add.Flags().StringVar(&p.spec.Name, "name", "", "its `name`, if not the repository's")
	add.Flags().StringVar(&p.spec.Version, "version", "", "a branch, tag or commit to follow")
	cmd := group("pack", "Install, approve, update and remove packages of Lua plugins", add,
		&cobra.Command{Use: "list", Short: "List the packages", Args: cobra.NoArgs, RunE: p.list},
		&cobra.Command{Use: "approve <name>...", Short: "Give packages what they ask for", Args: cobra.MinimumNArgs(1), RunE: p.approve},
		&cobra.Command{Use: "update [name]...", Short: "Review and apply updates", RunE: p.update},
		&cobra.Command{Use: "remove <name>...", Short: "Delete packages, and their approvals", Args: cobra.MinimumNArgs(1), RunE: p.remove},
	)
	cmd.PersistentFlags().BoolVarP(&p.yes, "yes", "y", false, "approve without asking")
	return cmd
}

// agree shows what is to be approved, and reports whether the user approves. Without a terminal, unasked is the answer.
func (p *packer) agree(cmd *cobra.Command, detail, question string, unasked bool) (bool, error) {
	fmt.Println(plainText(detail))
	if p.yes || !interactive() {
		return p.yes || unasked, nil
	}
	return askYes(cmd.Context(), "\n"+question)
}

func (p *packer) named(names []string) ([]pack.Spec, error) {
	specs, err := p.plugins.Declared()
	if err != nil {
		return nil, err
	}
	if specs, err = pack.Select(specs, names); err != nil {
		return nil, session.InvalidError(err.Error())
	}
	return specs, nil
}

func (p *packer) add(cmd *cobra.Command, args []string) error {
	p.spec.Src = args[0]
	if filepath.IsLocal(args[0]) || strings.HasPrefix(args[0], ".") {
		if _, err := os.Stat(args[0]); err == nil {
			p.spec.Src, _ = filepath.Abs(args[0])
		}
	}
	store := p.plugins.Store()
	spec, err := p.spec.Complete()
	if err != nil {
		return session.InvalidError(err.Error())
	}
	if p.nameTaken(spec) {
		return session.Invalid("the name %s is taken; remove that package, or pass --name", spec.Name)
	}
	installed, err := store.Install(cmd.Context(), spec)
	if err == nil {
		err = store.Add(spec)
	}
	if err != nil {
		return err
	}
	fmt.Printf("Installed %s at %.8s.\n", spec.Name, installed.Rev)
	return p.grant(cmd, installed, false)
}

// nameTaken reports whether a part of Maki, or another package, has a spec's name.
func (p *packer) nameTaken(spec pack.Spec) bool {
	declared, _ := p.plugins.Declared() // A broken init.lua names nothing.
	return pack.Reserved(spec.Name) ||
		slices.ContainsFunc(p.plugins.Store().Placed(), func(other *pack.Package) bool { return other.Name == spec.Name }) ||
		slices.ContainsFunc(declared, func(other pack.Spec) bool { return other.Name == spec.Name && other != spec })
}

func (p *packer) grant(cmd *cobra.Command, pkg *pack.Package, unasked bool) error {
	store := p.plugins.Store()
	if pkg.Fault != nil {
		return pkg.Fault
	}
	agreed, err := p.agree(cmd, store.Describe(pkg), "Approve "+pkg.Name+"?", unasked)
	if err != nil {
		return err
	}
	if !agreed {
		fmt.Printf("%s does not load until you approve it: run `maki pack approve %[1]s`, or answer in the editor.\n", pkg.Name)
		return nil
	}
	if err = store.Approve(pkg); err == nil {
		fmt.Printf("Approved %s.\n", pkg.Name)
	}
	return err
}

func (p *packer) approve(cmd *cobra.Command, names []string) error {
	specs, err := p.named(names)
	if err != nil {
		return err
	}
	for _, spec := range specs {
		pkg, err := p.plugins.Store().Install(cmd.Context(), spec)
		if err != nil {
			return err
		}
		if err := p.grant(cmd, pkg, true); err != nil {
			return err
		}
	}
	return nil
}

// update applies, in a script, those updates that ask for nothing new.
func (p *packer) update(cmd *cobra.Command, names []string) error {
	specs, err := p.named(names)
	store := p.plugins.Store()
	for _, spec := range specs {
		line, _, failure := store.Update(cmd.Context(), spec, func(u *pack.Update) (bool, error) {
			agreed, err := p.agree(cmd, u.Review+"\n\n"+store.Describe(u.To), "Update "+spec.Name+"?", true)
			if agreed && u.Widens && (p.yes || interactive()) {
				err = store.Approve(u.To)
			}
			return agreed, err
		})
		err = errors.Join(err, failure)
		if failure == nil {
			fmt.Println(line)
		}
	}
	return err
}

func (p *packer) remove(_ *cobra.Command, names []string) error {
	for _, name := range names {
		if err := p.plugins.Store().Remove(name); err != nil {
			return session.InvalidError(err.Error())
		}
		fmt.Printf("Removed %s.\n", name)
		if p.plugins.Named(name) {
			fmt.Println("While init.lua names it, the next start installs it again, and asks for approval.")
		}
	}
	return nil
}

func (p *packer) list(*cobra.Command, []string) error {
	store := p.plugins.Store()
	declared, initErr := p.plugins.Declared()
	installed, err := store.Installed()
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, spec := range declared {
		if !slices.ContainsFunc(installed, func(pkg *pack.Package) bool { return pkg.Name == spec.Name && pkg.Src == spec.Src }) {
			fmt.Fprintf(out, "%s\t-\tnot installed\t%s\n", spec.Name, spec.Src)
		}
	}
	for _, pkg := range installed {
		status := "approved"
		if !slices.ContainsFunc(declared, func(spec pack.Spec) bool { return spec.Name == pkg.Name && spec.Src == pkg.Src }) {
			status = "unused"
		} else if !store.Covers(pkg) {
			status = "not approved"
		}
		fmt.Fprintf(out, "%s\t%.8s\t%s\t%s\n", pkg.Name, pkg.Rev, status, pkg.Src)
	}
	for _, pkg := range store.Placed() {
		fmt.Fprintf(out, "%s\t-\tplaced by hand\t%s\n", pkg.Name, pkg.Dir)
	}
	return cmp.Or(out.Flush(), err, initErr)
}
