// Package httpjson answers HTTP requests in JSON, for the doors that share that port.
package httpjson

import (
	"encoding/json"
	"net/http"
)

// Reply sends a status and a body.
func Reply(answer http.ResponseWriter, status int, body any) {
	answer.Header().Set("Content-Type", "application/json")
	answer.WriteHeader(status)
	// Only a client that has gone can make this fail.
	_ = json.NewEncoder(answer).Encode(body)
}
