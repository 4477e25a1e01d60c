package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/substrait-io/substrait-go/v8/extensions"

	"freshet/exec/aggregate"
	"freshet/exec/function"
	"freshet/internal/plan"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for path, generate := range outputs {
		written, err := os.ReadFile(filepath.Join("../../..", path))
		require.NoError(t, err)
		require.True(t, bytes.Equal(generate(), written), "%s is out of date: run make generate", path)
	}
}

func TestEveryFunctionIsDeclaredUnderItsURN(t *testing.T) {
	// substrait-go cannot read the type interval_compound, so another interval stands in for it.
	readable := bytes.ReplaceAll(extension(), []byte("interval_compound"), []byte("interval_day"))
	var own extensions.Collection
	require.NoError(t, own.Load(plan.URNFreshet, bytes.NewReader(readable)))
	declared := map[[2]string]bool{}
	for _, collection := range []*extensions.Collection{&own, extensions.GetDefaultCollectionWithNoError()} {
		for _, f := range collection.GetAllScalarFunctions() {
			declared[[2]string{f.URN(), f.Name()}] = true
		}
		for _, f := range collection.GetAllAggregateFunctions() {
			declared[[2]string{f.URN(), f.Name()}] = true
		}
	}
	for _, group := range function.Groups() {
		for _, f := range group.Functions {
			for _, s := range f.Signatures() {
				assert.True(t, declared[[2]string{s.URN, f.Name}], "%s in %s", f.Name, s.URN)
			}
		}
	}
	for _, name := range aggregate.Names() {
		for _, f := range aggregateSignatures(name) {
			assert.True(t, declared[[2]string{f.URN, f.Name}], "%s in %s", f.Name, f.URN)
		}
	}
}
