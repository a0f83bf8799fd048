// Maki is a coding agent for editors and scripts. Run maki --help.
package main

import (
	"os"

	"maki/cmd/maki/cli"
)

func main() { os.Exit(cli.Main()) }
