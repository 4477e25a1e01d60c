package delimited

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAGridHasTheCellsThatSplittingFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		width, isEven, text := 1+random.IntN(4), true, ""
		var want, got []string
		for range random.IntN(12) {
			row := make([]string, width)
			if random.IntN(12) == 0 {
				row = make([]string, 1+random.IntN(2*width))
			}
			for i := range row {
				row[i] = strings.Repeat("é", random.IntN(3)*random.IntN(1+random.IntN(200)))
			}
			want, isEven, text = slices.Concat(want, row), isEven && len(row) == width, text+strings.Join(row, ",")+"\n"
		}
		cells, ok := AppendGrid(nil, []byte(text), ',', width)
		for _, cell := range cells {
			got = append(got, text[cell.Lo:cell.Hi])
		}
		require.Equal(t, isEven, ok, "%q", text)
		require.Equal(t, want, got)
	}
}
