package outline

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"strings"

	"maki/internal/text"
)

// goFile is a parsed Go file.
type goFile struct {
	*gotoken.File
	src string
}

func parseGo(src string) (items []Item) {
	const mode = parser.SkipObjectResolution | parser.AllErrors // Else it gives up at the tenth error.
	files := gotoken.NewFileSet()
	tree, _ := parser.ParseFile(files, "", src, mode) // What could be parsed is worth having.
	f := goFile{files.File(tree.FileStart), src}
	if tree.Package.IsValid() {
		items = append(items, f.item("package "+tree.Name.Name, tree.Name, ""))
	}
	for _, decl := range tree.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			name := decl.Name.Name + "()"
			if decl.Recv.NumFields() > 0 {
				name = strings.TrimPrefix(f.text(decl.Recv.List[0].Type.Pos(), decl.Recv.List[0].Type.End()), "*") + "." + name
			}
			items = append(items, f.item(name, decl, f.text(decl.Pos(), decl.Type.End())))
		case *ast.GenDecl:
			if decl.Tok == gotoken.IMPORT {
				items = add(items, f.item(imports, decl, ""))
				continue
			}
			for _, spec := range decl.Specs {
				items = append(items, f.spec(decl.Tok.String(), spec))
			}
		}
	}
	return items
}

func (f goFile) spec(keyword string, spec ast.Spec) Item {
	if value, ok := spec.(*ast.ValueSpec); ok {
		names := f.text(value.Pos(), value.Names[len(value.Names)-1].End())
		return f.item(names, value, keyword+" "+names)
	}
	t := spec.(*ast.TypeSpec)
	item := f.item("type "+t.Name.Name, t, "type "+f.text(t.Pos(), t.End()))
	switch body := t.Type.(type) {
	case *ast.StructType:
		item.Signature = "type " + f.text(t.Pos(), body.Fields.Opening)
	case *ast.InterfaceType:
		item.Signature = "type " + f.text(t.Pos(), body.Methods.Opening)
		for _, method := range body.Methods.List {
			if len(method.Names) > 0 {
				item.Members = append(item.Members, f.item(method.Names[0].Name+"()", method, f.text(method.Pos(), method.End())))
			}
		}
	}
	return item
}

func (f goFile) item(name string, node ast.Node, signature string) Item {
	from := f.line(node.Pos())
	item := Item{Name: name, Signature: signature, From: from, To: max(from, f.line(node.End()-1))}
	if strings.Contains(signature, "//") { // On one line, a comment would swallow the rest.
		item.Signature = ""
	}
	return item
}

// line ignores //line directives.
func (f goFile) line(pos gotoken.Pos) int { return f.PositionFor(f.Pos(f.Offset(pos)), false).Line }

func (f goFile) text(from, to gotoken.Pos) string {
	line := text.Line(f.src[f.Offset(from):max(f.Offset(from), f.Offset(to))], 8*maxSignature)
	return strings.ReplaceAll(strings.ReplaceAll(line, "( ", "("), ", )", ")")
}
