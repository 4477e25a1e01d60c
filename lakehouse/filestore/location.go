package filestore

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"freshet/internal/sqlerr"
)

// Readers disagree on what % and # mean in a path, so a location in S3 keeps to plain characters.
var s3Location = regexp.MustCompile(`^s3://[a-z0-9][a-z0-9._-]*(/[^/?#%@\\\x00-\x1f]+)*$`)

// ParseLocation returns the path of what a user names by a local path, a file: URL or an s3:// URL.
func ParseLocation(location string) (string, error) {
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case IsS3(location):
		path := strings.TrimRight(location, "/")
		if !s3Location.MatchString(path) || strings.Contains(path+"/", "/../") || strings.Contains(path+"/", "/./") {
			// The text is not quoted, since it may hold a key.
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "a location in S3 must be s3://bucket/folder, with none of ? # %% @ in it").
				WithHint("keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and the server's address in AWS_ENDPOINT_URL")
		}
		return path, nil
	case isURL && scheme != "file":
		return "", sqlerr.Unsupported("a location at a %s:// address", scheme).WithHint("name a local folder, or s3://bucket/folder")
	case strings.HasPrefix(location, "file:"):
		parsed, err := url.Parse(location)
		if err != nil || parsed.Path == "" || parsed.Host != "" && parsed.Host != "localhost" || strings.ContainsAny(location, "?#") {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "%q is not the URL of a local folder", location).
				WithHint("write file:///absolute/path, or just the path")
		}
		location = parsed.Path
	}
	return filepath.Abs(location)
}

// IsS3 reports whether a path is in S3.
func IsS3(path string) bool { return strings.HasPrefix(path, s3Scheme) }
