// Maki is a coding agent for editors and scripts. Run maki --help.
//
// It may import cmd/maki/cli.
package main

import (
	"os"

	"maki/cmd/maki/cli"
)

func main() { os.Exit(cli.Main()) }
