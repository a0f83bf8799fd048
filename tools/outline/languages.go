package outline

import "strings"

// languages lists, for each, its extensions and its interpreters.
var languages = []struct {
	files string
	parse func(src string) []Item
}{
	{".go", parseGo},
	{".py .pyi .pyw python", python.parse},
	{".js .mjs .cjs .jsx .ts .mts .cts .tsx node deno bun", script.parse},
	{".rs", rust.parse},
	{".java", java.parse},
	{".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .tcc .ipp .inl .cu", c.parse},
	{".lua lua luajit", lua.parse},
	{".sh .bash .zsh .ksh .bashrc .zshrc .profile sh bash zsh ksh dash ash", shell.parse},
	{".md .markdown .mdx", parseMarkdown},
}

const anyName = `[\w$#~\x{80}-\x{10FFFF}][\w$#~.:\x{80}-\x{10FFFF}]*`

// shorthands may be used in a rule's shape.
var shorthands = strings.NewReplacer(
	"NAME", anyName,
	"MACRO", `(?:[A-Z_][A-Z0-9_]+|\w+_[A-Z]+)`,
	"LOWER", `[\w:~]*[a-z][A-Za-z0-9]*[_0-9]*`, // A name that is unlike a macro's.
	"WORDS", `(?:[a-z]+ )*?`, // Modifiers.
	"REST", `(?:[^{;]|\{\} [^;])*`, // Up to the body.
	"FUNCTION", `(?:async )?(?:function [^{]*|(?:`+anyName+` |\(\) (?:: .*?)?)=> )`, // A value that is one.
	"KEY", `(?:`+anyName+`|""|\[\])`,
	"VISIBLE", `(?:pub (?:\(\) )?)?(?:(?:default|const|async|unsafe|safe|auto|extern|"") )*`,
)

var (
	slashes      = span{open: "//", comment: true}
	slashStar    = span{open: "/*", close: "*/", comment: true, multiline: true}
	singleQuotes = span{open: `'`, close: `'`}
	doubleQuotes = span{open: `"`, close: `"`}
	threeQuotes  = span{open: `"""`, close: `"""`, multiline: true}
)

var python = &grammar{
	spans:  []span{{open: "#", comment: true}, threeQuotes, {open: `'''`, close: `'''`, multiline: true}, singleQuotes, doubleQuotes},
	blocks: indented, glue: " . ", decorator: atName, ends: endsAtLine,
	rules: []rule{
		{in: file | class, shape: `(?:async )?def (NAME) (?:\[\] )?(\(\))?[^:]*`},
		{in: file | class, shape: `(class NAME)[^:]*`, opens: class},
		{in: file, shape: `(?:import|from) `, name: imports},
		{in: file, shape: `(?:if|elif|else|try|except|finally|with|for|while) `, opens: file},
		{in: class, shape: `(?:if|elif|else|try|except|finally|with) `, opens: class},
		{in: file, shape: `(type NAME) (?:\[\] )?=`},
		{in: file, shape: `((?:[^ .]+ [,=] )*[^ .]+) (?:= |: [^=]*)`},
	},
}

// script is JavaScript and TypeScript.
var script = &grammar{
	spans:   []span{slashes, slashStar, singleQuotes, doubleQuotes, {open: "`", close: "`", multiline: true, holes: []string{"${"}}},
	special: lexScript, generics: true, glue: " . ", decorator: atName, ends: endsInScript,
	rules: []rule{
		{in: file, shape: `import [^(]|export (?:type )?(?:\*|\{\}).* from |(?:const|let|var) [^=]*= require \(\)`, name: imports},
		{in: file | wrapper, shape: `WORDSfunction (?:\* )?(NAME) (\(\)) REST`, opens: constructor},
		{in: file, shape: `export (default) (?:async )?function (?:\* )?(\(\)) REST`},
		{in: file | wrapper, shape: `WORDS(class|interface) (?:(?:extends|implements) |(NAME) )?REST`, opens: class},
		{in: file, shape: `WORDS(enum NAME|type NAME) (?:=|\{\})`},
		{in: file, shape: `WORDS(namespace|module) (NAME|"") \{\}|declare (global) `, opens: file},
		{in: file | wrapper, shape: `(?:WORDS(?:const|let|var) )?(NAME) (?:: .*?)?= (?:NAME = )*(class) (?:extends |(NAME) )?REST`, opens: class},
		{in: file | wrapper, shape: `WORDS(?:const|let|var) (NAME) (?:: [^,]*?)?= (?:NAME = )*FUNCTION`, opens: constructor, lists: true},
		{in: file | wrapper, shape: `(NAME) (\[\] )?= (?:NAME = )*(?:(?:async )?function (NAME) \(\)|FUNCTION)`},
		{in: file | wrapper, shape: `WORDS(?:const|let|var) (NAME) = \(\) (?:\(\) )?(?:; )?$`, opens: wrapper, holds: true},
		{in: file | wrapper, shape: `WORDS(?:const|let|var) (NAME|\{\}|\[\]) (?:: [^=,]*)?`, opens: object, lists: true, holds: true},
		{in: file | wrapper, shape: `(NAME\.prototype|module\.exports) = (?:NAME = )*\{\}`, opens: object},
		{in: file | wrapper, shape: `(NAME) = (?:NAME = )*\{\}|(export default) \{\}`, opens: object, holds: true},
		{in: file, shape: `((?:module\.)?exports(?:\.NAME)?|NAME\.prototype\.NAME) = (?:[^v]|v[^o])|(export default) (?:FUNCTION)?`, opens: object},
		{in: file | wrapper | suite, shape: `((?:describe|suite|it|test)(?:\.\w+)?) \(\)`, opens: suite, titled: true},
		{in: file, shape: `(NAME\.(?:get|post|put|patch|delete|on|addEventListener)) \(\)`, opens: wrapper, titled: true},
		{in: file | wrapper, shape: `(?:if|else|try|return) |[!;]? ?(?:\(\)|\{\}|function|NAME \(\))`, opens: wrapper},
		{in: class, shape: `WORDS(constructor) (\(\)) `, opens: constructor},
		{in: constructor, shape: `(this\.NAME) = FUNCTION`},
		{in: constructor | wrapper, shape: `(NAME\.prototype\.NAME) = (?:FUNCTION)?`},
		{in: constructor, shape: `return \{\}`, opens: object},
		{in: class | object, shape: `WORDS(?:\* )?(KEY) (?:\? )?(\(\)) REST`},
		{in: class, shape: `WORDS(KEY) (?:[?!] )?(?:: .*?)?= FUNCTION`},
		{in: class, shape: `WORDS(KEY) (?:\? )?: \(\) => REST`},
		{in: object, shape: `(KEY) : FUNCTION`},
		{in: object, shape: `KEY : \{\}`, opens: object},
	},
}

var rust = &grammar{
	spans:   []span{slashes, {open: "/*", close: "*/", comment: true, multiline: true, nests: true}, {open: `"`, close: `"`, multiline: true}, singleQuotes},
	special: lexRust, generics: true, glue: " :: ", decorator: attribute, ends: endsInRust,
	rules: []rule{
		{in: file, shape: `VISIBLE(?:use|extern crate) `, name: imports},
		{in: file, shape: `VISIBLEfn (NAME) (\(\)) (?:[^{;w]|w[^h]|wh[^e])*`},
		{in: file, shape: `VISIBLE((?:mod|trait) NAME) [^{;]*`, opens: file},
		{in: file, shape: `VISIBLE(impl .*?) (?:where |\{\})`, opens: file, spelled: true},
		{in: file, shape: `VISIBLE((?:struct|enum|union|type|macro) NAME) `},
		{in: file, shape: `VISIBLE(?:const|static) (?:mut |ref )?(NAME) : [^=]*`},
		{in: file, shape: `(macro_rules) ! (NAME) `},
		{in: file, shape: `(?:unsafe )?extern (?:"" )?\{\}|NAME ! \{\}|(?:if|else) `, opens: file},
	},
}

var java = &grammar{
	spans:    []span{slashes, slashStar, threeQuotes, singleQuotes, doubleQuotes},
	generics: true, glue: " . ", decorator: atName, ends: endsAtBlock, reshape: reshapeJava,
	rules: []rule{
		{in: file, shape: `(package NAME) `},
		{in: file, shape: `import `, name: imports},
		{in: file | class, shape: `(?:[a-z]+ |- )*?(?:@ )?((?:class|interface|enum|record|module) NAME) [^=;{]*\{\}`, opens: class},
		{in: file | class, shape: `(?:NAME |\[\] )+(NAME) (\(\)) [^{;]*|(NAME) (\(\)) (?:throws [^{]*)?\{\} $`},
		{in: class, shape: `(?:public |protected |private )?([A-Z]\w*) \{\} $`},
	},
}

// c is also C++.
var c = &grammar{
	spans:   []span{slashes, slashStar, singleQuotes, doubleQuotes},
	special: lexC, blocks: preprocess, generics: true, glue: " :: ~ ", ends: endsInC, reshape: reshapeC, oldStyle: true,
	rules: []rule{
		{in: file | class, shape: `using namespace |using NAME ;|friend (?:class|struct) |(?:static_assert|_Static_assert|return) |(?:class|struct|union|enum) NAME ;`},
		{in: file, shape: `[^=]*?\b(namespace) (NAME )?[^=;{]*\{\}`, opens: file},
		{in: file, shape: `(?:MACRO )*extern "" \{\}`, opens: file},
		{in: file | class, shape: `[^=]*?\b(enum) (?:class |struct )?(?:MACRO )*?(NAME )?(?:: [^{]*)?\{\} ([^=;]*)`},
		{in: file | class, shape: `[^=]*?\b(class|struct|union) (?:MACRO (?:\(\) )?)*?(?:(LOWER )(?:MACRO )+|(NAME ))?(?:final )?(?:: [^{]*)?\{\} ([^=;]*)`, opens: class},
		{in: file, shape: `(using NAME) =`},
		{in: file, shape: `(?:MACRO )*(typedef) .*?((?:NAME , (?:\* )*)*NAME) (?:\(\) |\[\] )*;`},
		{in: class, shape: `typedef |using `},
		{in: file | class, shape: `[^=]*?((?:[\w:]*::)?\boperator (?:\(\) )?[^(]*?) ?(\(\)) (?:[^{;:=]|::)*`},
		{in: file | class, shape: `(?:[^=:]|::)*?\B(~NAME) (\(\)) [^{;:=]*`},
		{in: file | class, shape: `(?:(?:[^=:]|::)*? )??(LOWER) (\(\)) (?:[^{;:=]|::)*`},
		{in: file | class, shape: `(?:[^=:{]|::)* (NAME) (\(\)) (?:[^{;:=]|::)*`},
		{in: file | class, shape: `(NAME \(\)) (?:: .*)?\{\}`, spelled: true},
		{in: class, shape: `(NAME \(\)) [;=]`},
		{in: file, shape: `[^=]*? ((?:NAME (?:\[\] )*(?:= [^,]*)?, (?:\* )*)*NAME) (?:\[\] )*(?:MACRO )*(?:[=;]|\{\})`},
	},
}

var lua = &grammar{
	spans:   []span{{open: "--", comment: true}, {open: "#!", comment: true}, singleQuotes, doubleQuotes},
	special: lexLua, blocks: luaBlocks, glue: " . : ", ends: endsInLua,
	rules: []rule{
		{in: file, shape: `(?:local [^=]*= )?require `, name: imports},
		{in: file | wrapper, shape: `(?:local )?function (NAME) (\(\))`},
		{in: file | wrapper | object, shape: `(?:local )?(NAME)? ?(\[\])? ?= function (\(\))`},
		{in: file, shape: `(?:local )?(NAME) = \{\}|(return) \{\}`, opens: object},
		{in: object, shape: `(?:NAME|\[\]) = \{\}`, opens: object},
		{in: file, shape: `local (NAME(?: , NAME)*) |(NAME) = `},
		{in: file | wrapper, shape: `(?:if|elseif|else|do|for|while|return) |NAME (?:\(\)|\{\})`, opens: wrapper},
	},
}

var shell = &grammar{
	spans: []span{
		{open: `$'`, close: `'`, multiline: true}, {open: `'`, close: `'`, multiline: true, raw: true},
		{open: `"`, close: `"`, multiline: true, expands: true, holes: []string{"$("}}, {open: "`", close: "`", multiline: true},
	},
	special: lexShell, blocks: shellBlocks, ends: endsInShell,
	rules: []rule{
		{in: file | wrapper, shape: `function ([^ ]+) (\(\))?|([^ ="]+) (\(\)) `, opens: wrapper},
		{in: file, shape: `(?:(?:export|readonly|declare|typeset) (?:-\w+ )*)?([A-Z_][A-Z0-9_]*) =`},
		{in: file | wrapper, shape: `\{\}`, opens: wrapper},
	},
}
