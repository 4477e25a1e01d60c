package sql_test

import (
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"freshet/exec/function"
)

func TestExamplesOfTheReference(t *testing.T) {
	r := &runner{dir: t.TempDir()}
	r.open(t)
	defer func() { require.NoError(t, r.warehouse.Close()) }()
	for _, group := range function.Groups() {
		for _, f := range group.Functions {
			output, err := r.execute(t, &datadriven.TestData{Cmd: "query", Input: "SELECT concat(" + f.Example + ") AS v"})
			if assert.NoError(t, err, f.Example) && f.Gives != "" {
				assert.Equal(t, f.Gives, strings.TrimPrefix(output, "v\n"), f.Example)
			}
		}
	}
}
