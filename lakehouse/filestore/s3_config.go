package filestore

import (
	"cmp"
	"os"
	"strings"

	"freshet/internal/sqlerr"
)

// S3Config is all that the client knows: it reads no profile and asks no metadata service.
type S3Config struct {
	// Endpoint is empty for Amazon's own service.
	Endpoint, Region string
	// With no KeyID, requests are not signed.
	KeyID, Secret, SessionToken string
}

// S3ConfigFromEnvironment reads the variables that Amazon's tools read.
func S3ConfigFromEnvironment() S3Config {
	return S3Config{
		Endpoint: cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")),
		Region:   cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1"),
		KeyID:    os.Getenv("AWS_ACCESS_KEY_ID"), Secret: os.Getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
	}
}

// ReaderProperties is what Iceberg's clients need, besides keys of their own, to reach the same store.
func (c S3Config) ReaderProperties() map[string]string {
	properties := map[string]string{"client.region": c.Region, "s3.region": c.Region}
	if c.Endpoint != "" {
		properties["s3.endpoint"], properties["s3.path-style-access"] = c.Endpoint, "true"
	}
	return properties
}

// Check refuses a configuration that could only fail later, and less clearly.
func (c S3Config) Check() error {
	if c.Endpoint != "" && (!strings.HasPrefix(c.Endpoint, "http://") && !strings.HasPrefix(c.Endpoint, "https://") || strings.ContainsAny(c.Endpoint, "@?#")) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "AWS_ENDPOINT_URL must be http://host or https://host, with no login or query")
	}
	if (c.KeyID == "") != (c.Secret == "") {
		return sqlerr.New(sqlerr.InvalidParameterValue, "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must be set together")
	}
	return nil
}
