// Reference writes the function reference and the Substrait extension file from the registries.
// Its argument is the repository's root.
package main

import (
	"log"
	"os"
	"path/filepath"
)

var outputs = map[string]func() []byte{
	"docs/functions.md":    manual,
	"proto/functions.yaml": extension,
}

func main() {
	for path, generate := range outputs {
		if err := os.WriteFile(filepath.Join(os.Args[1], path), generate(), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
