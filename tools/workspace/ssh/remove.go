package ssh

import "context"

// Remove implements workspace.Workspace.
func (w *Workspace) Remove(ctx context.Context, file string) error {
	rel, err := w.relative(file)
	if err != nil {
		return err
	}
	l, err := w.connect(ctx)
	if err != nil {
		return err
	}
	if _, err := w.vet(ctx, l, rel); err != nil {
		return err
	}
	_, err = request(ctx, w, l, func() (struct{}, error) { return struct{}{}, l.sftp.Remove(l.path(rel)) }, nil)
	return err
}
