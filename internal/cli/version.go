package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"freshet/internal/simd"
)

// version is the commit that this binary was built from, if it was built in a checkout.
func version() string {
	build, _ := debug.ReadBuildInfo()
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			return fmt.Sprintf("%.12s", setting.Value)
		}
	}
	return build.Main.Version
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version, and the vector instructions in use",
		Args:  cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			out := command.OutOrStdout()
			fmt.Fprintf(out, "freshet %s, %s, %s/%s\nkernels:\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			for _, kernel := range simd.Kernels() {
				fmt.Fprintf(out, "  %-12s %s\n", kernel.Name, kernel.Variant)
			}
		},
	}
}
