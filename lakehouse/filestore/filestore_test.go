package filestore

import (
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"freshet/internal/sqlerr"
)

func TestParseLocation(t *testing.T) {
	for location, want := range map[string]string{
		"/a/b%20c/": "/a/b%20c", "file:///a/b%20c": "/a/b c", "file:/a": "/a", "file://localhost/a": "/a",
		"s3://bucket": "s3://bucket", "s3://bucket/a b/c/": "s3://bucket/a b/c",
		"s3://": "", "s3://key:secret@bucket": "", "s3://bucket//a": "", "s3://bucket/..": "", "s3://bucket/a%20b": "", "s3://bucket?a": "",
		"gs://bucket/a": "", "file://host/a": "", "file:a": "", "file:///a#b": "",
	} {
		path, err := ParseLocation(location)
		require.Equal(t, want, path, location)
		require.Equal(t, want == "", err != nil, location)
	}
}

func storeOf(t *testing.T, config S3Config, serve http.HandlerFunc) (Store, *httptest.Server) {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	config.Endpoint, config.Region = server.URL, "here"
	return S3(config), server
}

func TestS3ReadsRangesAndLooksForNoKeys(t *testing.T) {
	var requests []string
	store, server := storeOf(t, S3Config{}, func(w http.ResponseWriter, r *http.Request) {
		requests = append(requests, r.URL.Path+" "+r.Header.Get("Range")+r.Header.Get("Authorization"))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("0123456789"))
	})
	// A client that went looking for keys would come to the same server.
	t.Setenv("AWS_EC2_METADATA_DISABLED", "false")
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL)
	file, err := store.Open(t.Context(), "s3://bucket/a b")
	require.NoError(t, err)
	into := make([]byte, 4)
	n, err := file.ReadAt(into, 8)
	require.Equal(t, "89", string(into[:n]))
	require.ErrorIs(t, err, io.EOF)
	require.Equal(t, []string{"/bucket/a b bytes=8-11"}, requests)
}

func TestS3ErrorsNameTheCauseAndNoKey(t *testing.T) {
	config := S3Config{KeyID: "the-key", Secret: "the-secret"}
	store, server := storeOf(t, config, func(w http.ResponseWriter, r *http.Request) {
		code := strings.TrimPrefix(r.URL.Path, "/bucket/")
		if code != "whole" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, "<Error><Code>"+code+"</Code><Message>"+r.Header.Get("Authorization")+"</Message></Error>")
	})
	_, err := store.ReadAll(t.Context(), "s3://bucket/InvalidAccessKeyId")
	require.EqualError(t, err, "the object store failed to read s3://bucket/InvalidAccessKeyId: InvalidAccessKeyId")
	_, err = store.ReadAll(t.Context(), "s3://bucket/NoSuchKey")
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorIs(t, store.Create(t.Context(), "s3://bucket/PreconditionFailed", nil), fs.ErrExist)
	file, _ := store.Open(t.Context(), "s3://bucket/whole")
	_, err = file.ReadAt(make([]byte, 1), 5)
	require.ErrorContains(t, err, "does not serve ranges")

	server.Close()
	_, err = store.List(t.Context(), "s3://bucket")
	require.Equal(t, sqlerr.ConnectionFailure, sqlerr.CodeOf(err))
}

func TestS3ListsEveryPage(t *testing.T) {
	store, _ := storeOf(t, S3Config{}, func(w http.ResponseWriter, r *http.Request) {
		page := "<IsTruncated>true</IsTruncated><NextContinuationToken>more</NextContinuationToken><Contents><Key>dir/</Key></Contents><Contents><Key>dir/b</Key></Contents>"
		if r.URL.Query().Get("continuation-token") == "more" {
			page = "<CommonPrefixes><Prefix>dir/a/</Prefix></CommonPrefixes>"
		}
		_, _ = io.WriteString(w, "<ListBucketResult>"+page+"</ListBucketResult>")
	})
	names, err := store.List(t.Context(), "s3://bucket/dir")
	require.NoError(t, err)
	require.Equal(t, []string{"a", "b"}, names)
}
