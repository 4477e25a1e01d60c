// Freshet is a streaming warehouse: one binary that is both the server and its command-line client.
package main

import (
	"os"
	_ "time/tzdata" // Time zones work on machines that have no zone files.

	"freshet/internal/cli"
)

func main() { os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
