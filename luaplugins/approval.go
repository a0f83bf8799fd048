package luaplugins

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"maki/luaplugins/pack"
	"maki/session"
)

// askApprovals asks about each package once in a session, and not at all after a no.
func (st *seat) askApprovals(ctx context.Context, rt *runtime) error {
	asked := false
	for _, p := range rt.parcelList() {
		if p.state != unapproved || st.asked[p.parcel] {
			continue
		}
		choice, err := st.askApproval(ctx, p.pkg, "")
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		st.asked[p.parcel] = true
		asked = true
		switch {
		case rt.progressOf(p.parcel).state != unapproved: // Another session has had its answer first.
		case choice.Allows():
			rt.admit(p.parcel)
		case choice != session.Unanswered:
			rt.advance(p.parcel, func(pr *progress) { pr.state = declined })
		}
	}
	if asked {
		rt.settlePending(true)
		return st.load(ctx)
	}
	return nil
}

// askApproval asks about a package or, with a review, about its update. A yes for always is saved.
func (st *seat) askApproval(ctx context.Context, pkg *pack.Package, review string) (session.Choice, error) {
	store := st.m.Store()
	q := session.Question{
		Detail: strings.TrimSpace(store.Describe(pkg) + "\n\n" + review),
		Options: []session.Option{
			{Choice: session.AllowAlways, Label: "Approve"},
			{Choice: session.AllowOnce, Label: "Allow until a reload or restart"},
			{Choice: session.RejectOnce, Label: "Not now"},
		},
	}
	wanted := cmp.Or(strings.Join(pkg.Request.Beyond(pack.Request{}), ", "), "no permissions")
	q.Call.Name, q.Call.Title = "package", fmt.Sprintf("Approve the package %s (%s)?", pkg.Name, wanted)
	if review != "" {
		q.Call.Title = "Update the package " + pkg.Name + "?"
		q.Options = []session.Option{{Choice: session.AllowOnce, Label: "Update"}, {Choice: session.RejectOnce, Label: "Keep this revision"}}
	}
	choice, err := st.s.Confirm(ctx, q, "Approved.", "Not approved.")
	if err == nil && (choice == session.AllowAlways || review != "" && choice.Allows()) {
		err = store.Approve(pkg)
	}
	return choice, err
}
