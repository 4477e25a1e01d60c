package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGeneratedFileIsCurrent(t *testing.T) {
	want, err := generate()
	require.NoError(t, err)
	have, err := os.ReadFile(filepath.Join("..", output))
	require.NoError(t, err)
	require.Equal(t, string(want), string(have), "run go generate ./internal/simd")
}
