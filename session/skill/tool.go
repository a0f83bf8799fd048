package skill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"maki/internal/config"
	"maki/internal/frontmatter"
	"maki/internal/pathx"
	"maki/internal/text"
	"maki/providers"
	"maki/tools"
	"maki/tools/workspace"
)

const (
	maxListed   = 50
	maxResource = 4 << 20
)

type input struct {
	Name string `json:"name" jsonschema:"minLength=1"`
	Path string `json:"path,omitempty" jsonschema:"description=A file in the skill's folder"`
}

func (l *library) tool() *tools.Tool {
	return tools.Define(tools.Tool{Name: "skill", Kind: tools.Reads, ReadOnly: true},
		"Load a skill's instructions, or with path one of its files.",
		func(env *tools.Env, in input) (*tools.Call, error) {
			return &tools.Call{
				View: tools.View{Title: text.Line("Skill "+in.Name+" "+in.Path, 200)},
				Run: func(context.Context, func(string)) (result tools.Result, err error) {
					s, err := l.find(strings.TrimSpace(in.Name))
					if err != nil {
						return result, err
					}
					if in.Path == "" || filepath.Clean(in.Path) == fileName {
						result.Text, err = s.load()
					} else {
						result, err = s.resource(env, in.Path)
					}
					result.Text = env.Clip(result.Text, config.Output{})
					return result, err
				},
			}, nil
		})
}

func (l *library) find(name string) (skill, error) {
	l.scan() // The model may have just written it.
	skills := l.all()
	i := slices.IndexFunc(skills, func(s skill) bool { return s.name == name })
	if i < 0 {
		return skill{}, fmt.Errorf("there is no skill named %q. %s", text.Line(name, 100), suggest(skills, name))
	}
	return skills[i], nil
}

func (s skill) dir() string { return filepath.Dir(s.file) }

func (s skill) load() (string, error) {
	d, err := frontmatter.Read(s.file)
	if err != nil {
		return "", err
	}
	loaded := fmt.Sprintf("The skill %q, from %q on the user's machine:\n\n%s", s.name, s.dir(), d.Body)
	if files := s.files("."); files != "" {
		loaded += "\n\nIts other files, to load by path:\n" + files
	}
	return loaded, nil
}

// files lists what is under one of the skill's folders, by paths from its top.
func (s skill) files(under string) string {
	var names []string
	_ = fs.WalkDir(os.DirFS(s.dir()), filepath.ToSlash(under), func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".", name == fileName:
		case len(names) == maxListed:
			names = append(names, "[There are more.]")
			return fs.SkipAll
		case entry.Name()[0] == '.' || entry.Name() == "node_modules":
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir():
			names = append(names, name)
		}
		return nil
	})
	return strings.Join(names, "\n")
}

// resource returns a file that lies in the skill's folder, once all links are followed.
func (s skill) resource(env *tools.Env, name string) (tools.Result, error) {
	outside := fmt.Errorf("refused: %q is outside the skill's folder", text.Line(name, 200))
	root, err := filepath.EvalSymlinks(s.dir())
	if err != nil {
		return tools.Result{}, err
	}
	name = pathx.Short(s.dir(), filepath.Clean(name))
	if !filepath.IsLocal(name) {
		return tools.Result{}, outside
	}
	path := workspace.Path{Abs: filepath.Join(s.dir(), name)}
	path.Real, err = filepath.EvalSymlinks(path.Abs)
	if errors.Is(err, fs.ErrNotExist) {
		return tools.Result{}, fmt.Errorf("the skill has no file %q. It has:\n%s", name, cmp.Or(s.files("."), fileName))
	}
	if err != nil {
		return tools.Result{}, err
	}
	if !pathx.Within(root, path.Real) {
		return tools.Result{}, outside
	}
	if env.Exposure("read", path) < tools.Foreign {
		return tools.Result{}, fmt.Errorf("permission denied: %s may hold secrets, or a rule denies reading it", name)
	}
	switch info, err := os.Stat(path.Real); {
	case err != nil:
		return tools.Result{}, err
	case info.IsDir():
		return tools.Result{Text: cmp.Or(s.files(pathx.Short(root, path.Real)), "[The folder is empty.]")}, nil
	case !info.Mode().IsRegular() || info.Size() > maxResource:
		return tools.Result{}, fmt.Errorf("%s is not a regular file of at most %d MiB", name, maxResource>>20)
	}
	data, err := os.ReadFile(path.Real)
	if image := providers.ImageOf(data); image != nil {
		return tools.Result{Text: name, Image: image}, err
	}
	content := text.Decode(data)
	if strings.ContainsRune(content, 0) {
		return tools.Result{}, fmt.Errorf("%s is a binary file, not text", name)
	}
	return tools.Result{Text: cmp.Or(content, "[The file is empty.]")}, err
}
