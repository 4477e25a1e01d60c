//go:build !linux

package files

import "os"

// isOpenForWriting cannot be told here, which leaves the option settle.
func isOpenForWriting(*os.File) bool { return false }
